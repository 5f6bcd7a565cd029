models:
  chat:
    provider: openai
    base_url: http://127.0.0.1:18434/v1
    model: smollm2-360m
    params: {temperature: 0.3, max_tokens: 40}
  classifier:
    provider: openai
    base_url: http://127.0.0.1:18434/v1
    model: smollm2-360m
    params: {temperature: 0, max_tokens: 5}

suites:
  # The chat widget. Its prompt includes prompts/policy.md.
  support:
    prompt: prompts/support.md
    model: chat
    cases: evals/support.yaml
    slices:
      refunds: {max_drop: 0}

  # Application code. evalsieve finds the prompts that it reads, and records its model calls.
  email:
    python: app.email_reply:reply
    cases: evals/email.json
    env:
      OPENAI_BASE_URL: http://127.0.0.1:18434/v1
      SUPPORT_MODEL: smollm2-360m

  # A classifier. It does not use the policy, so a change to the policy skips it.
  triage:
    prompt: prompts/triage.json
    model: classifier
    cases: evals/triage.csv
    checks:
      - {equals: "{{ expected }}", ignore_case: true}
