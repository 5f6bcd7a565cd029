prompts: ["Repeat: {{answer}}"]
providers: [openai:chat:echo]
extensions: ["file://edits.py:hook", "file://edits.mjs:beforeAll", "file://edits.mjs:beforeEach"]
defaultTest:
  assert: [{type: contains, value: "!"}]
tests:
  - {description: tea, vars: {answer: tea}, assert: [{type: equals, value: TEA!}]}
  - {description: cup, vars: {answer: cup}, assert: [{type: equals, value: cup!}]}
  - {description: long, vars: {answer: a long answer}}
  - {description: marked, vars: {answer: pot}, metadata: {strict: true}}
