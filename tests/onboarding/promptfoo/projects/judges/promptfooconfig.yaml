# For the parity benchmark. Its judge finds the share that a text states, as in "3 of 5", and "(invert)" turns a verdict.
prompts: ["Repeat: {{answer}}"]
providers: [openai:chat:echo]
defaultTest:
  vars:
    query: Which cup is red?
    answer: The first.
    context: &contexts
      - One. Two. Three. Four. This makes 0 of 5.
      - One. Two. Three. Four. This makes 2 of 5.
      - One. Two. Three. Four. This makes 3 of 5.
      - One. Two. Three. Four. This makes 4 of 5.
tests:
  - {description: faithful, assert: [{type: context-faithfulness}]}
  - {description: faithful at 0.8, assert: [{type: context-faithfulness, threshold: 0.8}]}
  - {description: not faithful, assert: [{type: not-context-faithfulness, threshold: 0.4}]}
  - {description: recall, assert: [{type: context-recall, value: It is red.}]}
  - {description: recall at 0.4, assert: [{type: context-recall, value: It is red., threshold: 0.4}]}
  - {description: recall at 0, assert: [{type: context-recall, value: It is red., threshold: 0}]}
  - {description: relevance, assert: [{type: context-relevance}]}
  - {description: relevance at 0.7, assert: [{type: context-relevance, threshold: 0.7}]}
  - description: mean of shares
    threshold: 0.75
    assert: [{type: context-recall, value: It is red.}, {type: contains, value: first}]
  - description: context from the answer
    vars: {context: "", answer: *contexts}
    assert: [{type: context-faithfulness, contextTransform: output.trim()}]
  - description: context from the answer, over the variable
    vars: {context: This makes 4 of 5., answer: *contexts}
    assert: [{type: context-recall, value: It is red., contextTransform: "output.split('Four. ')[1]"}]
  - description: answer relevance
    vars: &answers {context: "", query: Which?, answer: [Fine (sound), Poor]}
    assert: [{type: answer-relevance, threshold: 0.8}]
  - description: rubric prompt
    vars: *answers
    options: {rubricPrompt: "Grade {{ output }} by {{ rubric }} (invert)"}
    assert: [{type: llm-rubric, value: Is kind}]
  - description: rubric prompt of messages, with a variable
    vars: {context: "", query: Which?, twist: (invert), answer: [Fine (sound), Poor]}
    assert:
      - type: llm-rubric
        value: Is kind
        threshold: 0.9
        rubricPrompt: [{role: system, content: "{{ rubric }} {{ twist }}"}, {role: user, content: "{{ output }}"}]
  - description: negated rubric prompt
    vars: *answers
    assert: [{type: not-llm-rubric, value: Is kind, rubricPrompt: "{{ rubric }}: {{ output }} (invert)"}]
