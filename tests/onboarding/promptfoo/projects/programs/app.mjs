export default class Provider {
  constructor({ config }) {
    this.style = config.style;
  }

  id() {
    return "app";
  }

  async callApi(prompt, { vars }) {
    return { output: this.style === "loud" ? prompt.toUpperCase() : prompt, metadata: { letters: vars.q.length } };
  }
}
