- id: late-return
  input: I want my money back for order A17.
  vars: {order: A17}
  critical: true
- id: not-arrived
  input: I want a refund for order B22.
  vars: {order: B22}
- id: changed-mind
  input: I want to return order C35.
  vars: {order: C35}
