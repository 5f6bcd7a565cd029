export const namesCity = (output, context) => ({ pass: output.includes(context.vars.city), score: 1, reason: "-" });
export const first = (words) => ({ first: words[0] });
export const either = ({ place, figure }) => ({ pass: place + figure > 0, score: 1, reason: "needs one" });
