models:
  chat:
    provider: openai
    base_url: http://127.0.0.1:9/v1
    model: chat-1
    params: {temperature: 0.5, max_tokens: 200}
    price: {input: 1, output: 4}
  claude:
    provider: anthropic
    base_url: http://127.0.0.1:9
    model: agent-1
    price: {input: 3, output: 15}
  grader: {provider: openai, base_url: "http://127.0.0.1:9/v1", model: judge-1, price: {input: 1, output: 4}}
  vectors: {provider: openai, base_url: "http://127.0.0.1:9/v1", model: embed-1, price: {input: 1, output: 0}}

judge: grader
embedding: vectors
gate: {max_latency_increase: null}

suites:
  support:
    prompt: prompts/support.md
    model: chat
    cases: evals/support.yaml
    holdout: evals/holdout.yaml
    checks: [{max_chars: 600}]
    slices:
      refunds: {max_drop: 0, metrics: {tone: {max_drop: 0.1}}}
  agent:
    prompt: prompts/agent.md
    model: claude
    tools: tools/*.json
    tool_results: {lookup_order: {status: shipped}}
    cases: evals/agent.yaml
  email:
    python: app.email:reply
    cases: evals/email.csv
