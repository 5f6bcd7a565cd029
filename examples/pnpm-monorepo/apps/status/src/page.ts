export const page = (isOpen: boolean): string => `<h1>The shop is ${isOpen ? "open" : "closed"}</h1>`;
