# The model `echo` repeats what it is told to, so each test meets each of these answers.
description: Every kind of assertion, on answers that pass it and answers that fail it
prompts: ["Repeat: {{ answer }}"]
providers: ["openai:chat:echo"]
defaultTest:
  vars:
    city: Paris
    answer:
      - Paris
      - " Paris"
      - "Paris\n\n"
      - paris is lovely
      - "Rome, then Paris: 42 days"
      - "Pariss {{ braces"
      - "٤٢ jours à Pâris"
      - "42"
      - "Sure: {\"city\": \"Paris\", \"days\": 3} it is"
      - "one\ntwo\u00a0three a.b"
assertionTemplates:
  short: {type: word-count, value: {max: 2}}
tests:
  - {description: equals, assert: [{type: equals, value: Paris}]}
  - {description: equals a number, assert: [{type: equals, value: 42}]}
  - {description: not-equals, assert: [{type: not-equals, value: "{{ city }}"}]}
  - {description: contains, assert: [{type: contains, value: "{{city}}"}]}
  - {description: contains a filtered variable, assert: [{type: contains, value: "{{ city | lower }}{{ absent }}"}]}
  - {description: icontains, assert: [{type: icontains, value: PARIS, metric: cost}]}
  - {description: contains-any, assert: [{type: contains-any, value: [Rome, 42]}]}
  - {description: contains-all as text, assert: [{type: contains-all, value: '"Rome, then", days'}]}
  - {description: not-contains-all, assert: [{type: not-contains-all, value: [Paris, days]}]}
  - {description: not-icontains-all, assert: [{type: not-icontains-all, value: [THREE, ONE]}]}
  - {description: not-icontains-any, assert: [{type: not-icontains-any, value: [ROME, lovely]}]}
  - {description: starts-with, assert: [{type: starts-with, value: Paris}]}
  - {description: not-starts-with, assert: [{type: not-starts-with, value: "Sure: {"}]}
  - {description: regex digits, assert: [{type: regex, value: '^\d+'}]}
  - {description: regex words, assert: [{type: regex, value: '\bris\b|\w\sthree'}]}
  - {description: regex end, assert: [{type: regex, value: 'Paris\n?$'}]}
  - {description: regex groups, assert: [{type: regex, value: '(?<letter>[a-z])\k<letter>|one[^]two'}]}
  - {description: regex escapes, assert: [{type: not-regex, value: '\Paris\b|[\w\s]{9} a\.b|x{,2}'}]}
  - {description: is-json, assert: [{type: is-json}]}
  - {description: not-is-json with a schema, assert: [{type: not-is-json, value: {type: integer}}]}
  - description: contains-json with a schema
    assert: [{type: contains-json, value: {type: object, required: [city]}}]
  - {description: levenshtein, assert: [{type: levenshtein, value: Paris, threshold: 1}]}
  - {description: not-levenshtein, assert: [{type: not-levenshtein, value: Pari}]}
  - {description: word-count, assert: [{type: word-count, value: 3}]}
  - {description: not-word-count, assert: [{type: not-word-count, value: {min: 3, max: 4}}]}
  - {description: reference, assert: [{$ref: "#/assertionTemplates/short"}]}
  - {description: no weight, assert: [{type: equals, value: never, weight: 0}, {type: contains, value: s}]}
  - description: threshold
    threshold: 0.6
    assert:
      - {type: contains, value: Paris, weight: 2}
      - {type: not-regex, value: '\d'}
      - {type: python, value: "min(1, len(output) / 20)"}
  - description: assert-set with a threshold
    assert:
      - type: assert-set
        threshold: 0.5
        assert: [{type: icontains-any, value: [ROME]}, {type: is-json}]
  - description: assert-set
    assert: [{type: assert-set, assert: [{type: contains, value: Paris}, {type: not-contains, value: Rome}]}]
  - {description: python, assert: [{type: python, value: "context['vars']['city'] in output"}]}
  - {description: python score, assert: [{type: not-python, value: "len(output) / 10", threshold: 0.7}]}
  - {description: python crash, assert: [{type: python, value: "int(output) > 1"}]}
  - description: python block
    assert:
      - type: python
        value: |
          words = output.split()
          if len(words) > 3:
              return {"pass": False, "score": 0, "reason": "long"}
          return "true"
  - {description: python file, assert: [{type: python, value: "file://long.py:is_long", config: {over: 10}}]}
  - {description: javascript length, assert: [{type: javascript, value: "output.length < 6"}]}
  - description: javascript terms
    assert: [{type: javascript, value: "output.toLowerCase().includes('paris') && !output.endsWith('days');"}]
  - description: not-javascript
    assert: [{type: not-javascript, value: "output.length >= 6 && /^p/i.test(output)"}]
  - {description: javascript equality, assert: [{type: javascript, value: "output.trim() === context.vars.city"}]}
  - file://rows.csv
scenarios:
  - config: [{vars: {city: Rome}}, {vars: {city: Pariss}, assert: [{type: not-contains, value: Rome}]}]
    tests: [{description: scenario, assert: [{type: contains, value: "{{ city }}"}]}]
