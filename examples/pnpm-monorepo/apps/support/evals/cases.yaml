- id: refund-window
  input: How long do I have to get a refund?
  mustMention: 30 days
  critical: true

- id: shipped-order
  input: Where is my order A17?
  vars: {plan: pro}
  mustMention: shipped
  checks:
    - tool_called: lookUpOrder
  critical: true

- id: cancelled-order
  input: What happened to order B42?
  mustMention: [[cancelled, canceled]]
  checks:
    - tool_called: lookUpOrder
