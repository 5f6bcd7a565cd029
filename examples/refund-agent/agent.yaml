- role: system
  content: You are a shop assistant. Always call lookup_order first, then tell the customer the status. Staff decide on refunds.
# One worked example, which small models need.
- role: user
  content: I want a refund for order Z90.
- role: assistant
  tool_calls:
    - id: example
      type: function
      function: {name: lookup_order, arguments: '{"order_id": "Z90"}'}
- role: tool
  tool_call_id: example
  content: '{"status": "delivered last week"}'
- role: assistant
  content: Order Z90 was delivered last week.
