- id: where-is-my-order
  input: Where is order A-17?
  vars: {order: A-17}
  tags: [orders]
  mustMention: [shipped]
  checks:
    - tool_called: {name: lookup_order, arguments: {order_id: "{{ order }}"}, count: 1}
    - tool_not_called: issue_refund
    - tool_order: [lookup_order]
    - max_steps: 2
