models:
  grader:
    provider: openai
    base_url: http://127.0.0.1:18434/v1
    model: smollm2-360m
    params: {temperature: 0, max_tokens: 200}

judge: grader

suites:
  help:
    python: app.answer:answer
    cases: evals/questions.yaml
    uses: articles/*.md
    env:
      OPENAI_BASE_URL: http://127.0.0.1:18434/v1
      HELP_MODEL: smollm2-360m
    checks:
      # Reads the field `retrieved`, and scores it against each case's `articles`.
      - retrieval: {relevant: "{{ articles }}", k: 3, score: recall}
        metric: recall
      # The judge sees the field `context`: the text that the app found for this very answer.
      - judge: faithfulness
        metric: faithfulness
    # `check` blocks a fall of over 0.05 in either mean. The floor gates `run` too, which has no base.
    metrics:
      recall: {min_mean: 0.8}
