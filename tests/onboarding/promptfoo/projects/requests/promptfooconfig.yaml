description: Ways of writing prompts, providers and variables
prompts:
  - file://two.txt
  - file://whole.md
  - file://one.txt
  - {raw: "file://chat.json", label: chat, config: {temperature: 0.2}}
  - file://dumped.json
  - label: loops
    raw: |
      {% for item in order.lines %}{{ loop.index }}. {{ item | upper }}
      {% endfor %}{% if order.lines.length === 1 %}One{% elseif urgent %}Urgent{% else %}Many{% endif %}
      {{ order | dump }} {{ tone | default("calm") }} {{ counts }} {{ gift }} {{ question }}
    config: {temperature: 0.3}
providers:
  - openai:gpt-4.1-mini
  - {id: "openai:chat:o4-mini", config: {temperature: 1, max_tokens: 9, reasoning_effort: low}, prompts: [loops]}
  - {id: "openai:chat:ft:gpt-4o:shop:v1", config: {seed: 7, stop: [END], passthrough: {logit_bias: {"1": 2}}}, prompts: [loops]}
  - {id: "anthropic:messages:claude-haiku-4-5-20251001", label: haiku, prompts: [chat, "two.txt*"]}
  - {id: "anthropic:claude-sonnet-5", config: {max_tokens: 300}, prompts: [chat]}
  - {id: "groq:llama-3.3-70b-versatile", prompts: [loops]}
  - {id: "deepseek:deepseek-chat", prompts: [loops]}
  - {id: "mistral:mistral-small-2506", prompts: [loops]}
  - {id: "togetherai:meta-llama/Llama-3.3-70B-Instruct-Turbo", config: {top_k: 5}, prompts: [loops]}
defaultTest:
  vars: {order: {lines: [tea, "Jo's <cup>"]}, counts: [1, 2.0], gift: true}
  assert: [{type: icontains, value: refund}]
tests:
  - vars: {question: "Say \"no\"\nin two lines\n", name: [Ann, Bo]}
  - vars: {question: "Hello {{ name }}, {{ nobody }}", name: "{{ first }} Lee", first: Cy, urgent: true, tone: curt}
  - vars: {question: "file://notes/*.txt", name: "file://notes/who.yaml"}
  - {vars: {question: Only loops}, prompts: [loops], options: {prefix: "Hi. ", suffix: " Bye, {{ question }}."}}
  - file://more.jsonl
