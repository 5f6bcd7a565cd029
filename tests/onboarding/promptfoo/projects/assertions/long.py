def is_long(output, context):
    return len(output) > context["config"]["over"]
