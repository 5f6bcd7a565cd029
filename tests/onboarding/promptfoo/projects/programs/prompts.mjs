export const messages = ({ vars }) => [
  { role: "system", content: "Know that {{ fact }}" },
  { role: "user", content: vars.q },
];
