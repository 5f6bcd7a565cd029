def hook(name, context):
    if name == "beforeAll":
        context["suite"]["tests"].append({"description": "from Python", "vars": {"answer": "jug"}})
        context["suite"]["defaultTest"]["assert"].append({"type": "not-contains", "value": " "})
    if name == "beforeEach":
        context["test"]["vars"]["answer"] += "!"
    return context
