"""What a case takes from a trace with many steps."""

import json

from tests.traces.exports import called, chat, lines, otlp, said, span, user


def step(kind, trace="t", **values):
    attributes = {f"{key}.value": values.pop(key) for key in ("input", "output") if key in values}
    return span(
        {"openinference.span.kind": kind, **attributes, **values.pop("attributes", {})}, trace, **values
    )


def test_the_prompt_around_the_user_s_words_is_left_out_and_its_variables_kept(imported):
    root = step("CHAIN", input=json.dumps({"question": "Can I return it?", "plan": "pro", "user_id": "u-81"}))
    search = step("RETRIEVER", attributes={"retrieval.documents.0.document.content": "Returns take 14 days."})
    call = chat("Plan: pro. Use only this: Returns take 14 days.\nQuestion: Can I return it?", trace="t")
    (case,) = imported(otlp(call, search, root)).cases
    assert (case["input"], case["vars"]) == (
        "Can I return it?",
        {"context": "Returns take 14 days.", "plan": "pro"},
    )


def test_a_template_s_wording_is_left_out(imported):
    def templated(template, **variables):
        keys = {
            "llm.prompt_template.template": template,
            "llm.prompt_template.variables": json.dumps(variables),
        }
        return chat(template.format(**variables), attributes=keys)

    cases = imported(
        otlp(templated("Be brief. {question}", question="Why?"), templated("Describe {item}", item="tents"))
    ).cases
    assert {(c.get("input"), str(c.get("vars"))) for c in cases} == {
        ("Why?", "None"),
        (None, "{'item': 'tents'}"),
    }


def test_a_langchain_prompt_gives_variables_but_never_the_system_prompt(imported):
    messages = [{"type": "system", "content": "Be kind."}, {"type": "human", "content": "Q: Why?"}]
    variables = {"query": "Why?", "rules": "Be kind.", "chat_history": [], "tone": "dry"}
    runs = [
        {
            "id": "p",
            "trace_id": "t",
            "run_type": "prompt",
            "inputs": variables,
            "outputs": {"output": {"messages": messages}},
        },
        {"id": "m", "trace_id": "t", "run_type": "llm", "inputs": {"messages": [messages]}},
    ]
    (case,) = imported(lines(runs)).cases
    assert (case["input"], case["vars"]) == ("Why?", {"query": "Why?", "tone": "dry"})


def test_a_router_before_and_an_agent_inside_a_tool_do_not_count(imported):
    router, main = chat("Classify: Where is my tent?", trace="t"), chat("Where is my tent?", trace="t")
    tool = step("TOOL", name="research", input="{}", output="In Oslo.")
    inner = chat("tent", *called("search", {}, "3 hits"), trace="t", parent=tool["spanId"])
    title = chat("Write a title for: Where is my tent?", trace="t")
    (case,) = imported(otlp(title, inner, tool, main, router)).cases
    assert (case["input"], case["tool_results"]) == ("Where is my tent?", {"research": "In Oslo."})


def test_a_trace_of_several_turns_gives_the_last_with_earlier_tools_in_its_history(imported):
    first = [user("Where is it?"), *called("track", {}, "Oslo")]
    second = [*first, said("In Oslo."), user("Cancel it.")]
    third = [*second, *called("cancel", {}, "Done", "call_2")]
    (case,) = imported(otlp(*(chat(*each, trace="t") for each in (first[:1], first, second, third)))).cases
    assert (case["input"], case["tool_results"]) == (second, {"cancel": "Done"})


def test_a_history_that_was_cut_keeps_no_result_without_its_call(imported):
    (case,) = imported(otlp(chat(called("track", {}, "Oslo")[1], said("In Oslo."), "Thanks, and now?"))).cases
    assert case["input"] == [said("In Oslo."), user("Thanks, and now?")]


def test_a_request_logged_as_one_text_loses_its_system_prompt(imported):
    call = span({"gen_ai.prompt": "System: Be kind.\nAlways.\nHuman: Why?"})
    assert imported(otlp(call)).inputs == ["Why?"]


def test_traces_that_give_no_case_are_counted_by_cause(imported):
    image = user(
        [{"type": "text", "text": "This?"}, {"type": "image_url", "image_url": {"url": "file:///a.png"}}]
    )
    ran = imported(
        otlp(chat("Hi"), chat(image), span({"http.method": "GET"}), span({"gen_ai.request.model": "m"}))
    )
    assert ran.inputs == ["Hi"]
    assert (ran.counts["traces"], list(ran.counts["skipped"].values())) == (4, [1, 1, 1])
    assert "Skipped 1 with an image" in ran.text


def test_a_retriever_s_query_is_the_question_inside_a_prompt(imported):
    search = step(
        "RETRIEVER", input="Why?", attributes={"retrieval.documents.0.document.content": "Because."}
    )
    (case,) = imported(otlp(search, chat("Use this: Because. Now answer: Why?", trace="t"))).cases
    assert (case["input"], case["vars"]) == ("Why?", {"context": "Because."})


def test_embeddings_and_a_guard_s_calls_are_no_requests(imported):
    guard = step("GUARDRAIL", input="Is it safe?")
    spans = [guard, chat("Is it safe?", trace="t", parent=guard["spanId"]), chat("Why?", trace="t")]
    assert imported(otlp(*spans, step("EMBEDDING", "index", input="A page of the manual"))).inputs == ["Why?"]
