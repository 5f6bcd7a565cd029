- id: refund-window
  input: How long do I have to ask for my money back?
  tags: [refunds]
  critical: true
  expected: 14 days
  mustMention: [[14 days, 14-day, two weeks]]

- id: return-sleeping-bag
  input: How many days do I have to return a sleeping bag?
  tags: [refunds]
  expected: 14 days
  mustMention: [[14 days, 14-day, two weeks]]

- id: refund-deadline
  input: When is the deadline for a refund?
  tags: [refunds]
  expected: 14 days after delivery
  mustMention: [[14 days, 14-day, two weeks], deliver]

- id: refund-method
  input: Where will my refund be paid?
  tags: [refunds]
  expected: To the original card
  mustMention: [original card]

- id: standard-price
  input: How much is standard shipping?
  tags: [shipping]
  expected: $5
  checks: [{regex: '\$5\b'}]

- id: free-shipping
  input: Which orders ship free?
  tags: [shipping]
  expected: Orders over $50
  mustMention: [$50]

- id: express-price
  input: What does express shipping cost?
  tags: [shipping]
  expected: $12
  mustMention: [$12]

- id: express-speed
  input: How fast is express shipping?
  tags: [shipping]
  expected: The next day
  mustMention: [[next day, next-day]]

- id: countries
  input: Which countries do you ship to?
  tags: [shipping]
  expected: The US and Canada
  mustMention: [Canada]
  checks: [{regex: '\bUSA?\b|U\.S\.|United States'}]

- id: tent-warranty
  input: How long is the warranty on a tent?
  tags: [warranty]
  expected: 2 years
  mustMention: [[2 years, 2-year, two years, two-year]]

- id: opening-hours
  input: What are your support hours?
  tags: [contact]
  expected: Monday to Friday, 9am to 5pm
  mustMention: [Monday, Friday]
  checks: [{regex: '\b9.*\b5'}]

- id: email-address
  input: What is your email address?
  tags: [contact]
  expected: help@example.com
  mustMention: [help@example.com]
