models:
  chat:
    provider: openai
    base_url: http://127.0.0.1:18434/v1 # scripts/live/start-model.sh; replace with your own model
    model: smollm2-360m
    params: {max_tokens: 40, temperature: 0}

suites:
  agent:
    prompt: agent.yaml
    tools: tools/*.json
    tool_results: shop:call_tool
    max_steps: 3
    cases: evals/cases.yaml
    checks:
      - tool_called: {name: lookup_order, arguments: {order_id: "{{ order }}"}}
      - tool_not_called: issue_refund
