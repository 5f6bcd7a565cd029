export function beforeAll({ suite }) {
  suite.tests.push({ description: "from JavaScript", vars: { answer: "a mug" } });
  return { suite };
}

export function beforeEach({ test }) {
  const own = test.metadata?.strict ? [{ type: "contains", value: "lid" }] : [];
  return { test: { ...test, vars: { answer: test.vars.answer.toUpperCase() }, assert: [...test.assert, ...own] } };
}
