description: Prompts, providers and variables that are code, and replies that are not text
prompts:
  - "Say {{ q }} with {{ fact }}"
  - file://prompts.mjs:messages
  - file://app.py:question
  - file://history.json
providers:
  - {id: "file://app.mjs", config: {style: loud}}
  - {id: "file://app.py", config: {style: "file://style.json"}}
  - "exec: sh app.sh"
  - {id: echo, transform: "output.toLowerCase()"}
  - openai:chat:small
  - id: openai:chat:tools
    config: {tools: "file://tools.json"}
  - id: openai:chat:shaped
    config: {response_format: {type: json_schema, json_schema: {name: reply, schema: {type: object}}}}
  - id: http
    config:
      url: http://127.0.0.1:1/v1/chat/completions
      method: POST
      headers: {Content-Type: application/json}
      body: {model: service, messages: [{role: user, content: "Topic {{ q }}: {{ prompt }}"}]}
      transformResponse: json.choices[0].message.content
defaultTest:
  vars: {fact: "file://app.py", past: [{role: user, content: Hi}, {role: assistant, content: 'Say "hi"'}]}
tests:
  - vars: {q: tea}
    assert: [{type: contains-any, value: [TEA, rome, lookup]}]
  - vars: {q: Paris}
    assert: [{type: javascript, value: "typeof output === 'object'"}]
  - vars: {q: pot}
    assert: [{type: python, value: "context.get('metadata', {}).get('letters') == 3 or context['vars']['fact'] in str(output)"}]
  - vars: {q: jug}
    assert: [{type: equals, value: lookup, transform: "output[0].function.name"}]
