export function isBrief(output: string) {
  const sentences = output.split(/(?<=[.!?])\s+/).length;
  return { pass: sentences <= 3, reason: `It has ${sentences} sentences.` };
}
