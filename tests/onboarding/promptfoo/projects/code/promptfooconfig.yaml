# The model `echo` repeats what it is told to, so each test meets each of these answers.
description: Code assertions, transforms and scoring, on answers that pass them and answers that fail them
prompts: ["Repeat: {{ answer }}"]
providers: ["openai:chat:echo"]
defaultTest:
  vars:
    city: Paris
    answer:
      - Paris
      - " paris; "
      - Rome, then Paris
      - "42"
      - "0"
      - "😀😀😀"
      - "Sure: {\"city\": \"Paris\"}"
      - "true"
      - "It is {\"city\": \"Rome\", \"days\": 3}"
      - one two three four
tests:
  - {description: expression, assert: [{type: javascript, value: "output.split(' ').every(word => word.length < 6)"}]}
  - {description: declarations, assert: [{type: javascript, value: "const s = 'a;b'; const n = output.length; n > s.length && !output.includes(';');"}]}
  - {description: a variable in the code, assert: [{type: javascript, value: "output.includes('{{ city }}')"}]}
  - {description: a number, assert: [{type: javascript, value: "Number(output) || 0"}]}
  - {description: a threshold, assert: [{type: not-javascript, value: "output.length / 10", threshold: 0.7}]}
  - {description: a crash under not, assert: [{type: not-javascript, value: "JSON.parse(output) === 0"}]}
  - {description: text is no verdict, assert: [{type: javascript, value: "output.length > 5 || output"}]}
  - description: a block
    assert:
      - type: javascript
        threshold: 0.9
        value: |
          if (output === "42") return { pass: true };
          return { pass: context.prompt.endsWith("Paris"), score: 0.1, reason: "ends so" };
  - {description: a default export, assert: [{type: javascript, value: "file://rules.cjs", config: {over: 5}}]}
  - {description: a named export, assert: [{type: not-javascript, value: "file://rules.mjs:namesCity"}]}
  - {description: the test, metadata: {most: 4}, assert: [{type: javascript, value: "output.length <= context.test.metadata.most"}]}
  - {description: a Python file, assert: [{type: python, value: "file://rules.py", threshold: 0.5}]}
  - {description: a Python result without a reason, assert: [{type: python, value: "output == '0' or {'pass': True, 'score': 1}"}]}
  - {description: the prompt in Python, assert: [{type: python, value: "len(context['prompt']) < 12"}]}
  - {description: a transform, assert: [{type: equals, value: PARIS, transform: "output.trim().toUpperCase().replace(';', '')"}]}
  - description: a transform that can throw
    options: {transform: "JSON.parse(output.slice(output.indexOf('{')))"}
    assert: [{type: not-contains, value: '"city":"Rome"'}]
  - description: transforms in both languages
    options: {transform: "file://rules.py:words"}
    assert:
      - {type: javascript, value: "Array.isArray(output) && output.length < 4"}
      - {type: python, value: "output['first'] != 'Paris'", transform: "file://rules.mjs:first"}
  - description: new variables
    options: {transformVars: "({ town: vars.city.toLowerCase() })"}
    assert: [{type: contains, value: "{{ town }}"}]
  - description: a threshold over both languages
    threshold: 0.5
    assert:
      - {type: javascript, value: "Math.min(1, output.length / 20)", weight: 2}
      - {type: not-python, value: "'Paris' in output"}
      - {type: assert-set, weight: 2, assert: [{type: contains-all, value: [Rome, Paris]}, {type: is-json, weight: 3}]}
  - description: a scoring function
    assertScoringFunction: file://rules.mjs:either
    assert:
      - {type: icontains, value: paris, metric: place}
      - {type: regex, value: '\d', metric: figure}
  - file://rules.py:tests
