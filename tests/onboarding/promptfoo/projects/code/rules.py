def get_assert(output, context):
    return {"pass_": "a" in output, "score": min(1, len(output) / 12), "reason": "by length"}


def words(output, context):
    return output.split()


def tests():
    return [{"description": "generated", "assert": [{"type": "starts-with", "value": "Rome"}]}]
