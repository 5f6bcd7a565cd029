def question(context):
    return f"Is {context['vars']['q']} near?"


def get_var(name, prompt, variables):
    return {"output": f" {name} of {variables['q']} "}


def call_api(prompt, options, context):
    return {
        "output": {"said": prompt, **options["config"]["style"]},
        "tokenUsage": {"prompt": 3, "completion": 4},
    }
