first: Di
age: 30
