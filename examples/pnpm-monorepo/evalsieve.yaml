suites:
  openai:
    javascript: apps/support/src/answer.ts:answer
    cases: apps/support/evals/cases.yaml
    checks:
      - javascript: apps/support/evals/checks.ts:isBrief

  anthropic:
    javascript: apps/support/src/answer.ts:answer
    env: {SUPPORT_PROVIDER: anthropic}
    cases: apps/support/evals/cases.yaml
    checks:
      - javascript: apps/support/evals/checks.ts:isBrief
