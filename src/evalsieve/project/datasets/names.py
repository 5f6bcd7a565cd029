"""The names that datasets give their columns, without letter case, spaces, underscores and hyphens."""

import re
from collections.abc import Iterable, Sequence

from evalsieve.project.config import CaseSpec
from evalsieve.spelling import letters

Ranks = Sequence[frozenset[str]]  # a name beats those of later ranks


def _names(text: str) -> frozenset[str]:
    return frozenset(map(letters, text.split()))


CASE_KEYS = {letters(key): key for key in CaseSpec.__struct_encode_fields__}
CHECK_KEYS = ("mustMention", "mustNotMention", "checks")

CONVERSATIONS = _names("messages conversation conversations")  # these end with the reply to expect
HISTORIES = _names("chat_history conversation_history history")  # what was said before the input
INPUTS: Ranks = (
    CONVERSATIONS
    | _names("""input inputs question questions query prompt instruction q user_input user_question user_query
        user_message user_prompt question_text query_text prompt_text input_text text_input"""),
    _names("text message problem request utterance task sentence"),
)
EXPECTED: Ranks = (
    _names("expected"),
    _names("""expected_output expected_outputs expected_answer expected_answers expected_response expected_result
        expected_label ground_truth ground_truths ground_truth_answer gt_answer truth true_answer reference_answer
        reference_answers ref_answer reference_output reference_outputs reference_response ideal ideal_answer
        ideal_output ideal_response gold gold_answer gold_answers gold_label golden_answer golden_answers
        correct_answer correct_label best_answer target_text target_output preferred_output chosen"""),
    _names("answer answers a reference target completion output outputs output_text answer_text solution"),
    _names("label expected_outcome"),
)
# A list under one of these holds answers that are each right. Any other list is one answer, in JSON.
ALTERNATIVES = re.compile(r"ideal|answers|truths|references|targets|aliases|accept")
EXPECTED_CALLS = _names("expected_tools expected_tool_calls expected_trajectory reference_tool_calls")
# What a model said in an earlier run, or said wrongly. Neither the target nor the judge should see it.
EARLIER_RUN = _names("""actual_output actual_answer actual_response generated_answer predicted_answer prediction
    tools_called non_preferred_output rejected""")
# These are an earlier run's too, if another column holds the expected answer.
ANSWERS = _names("response answer output completion")
MAY_BE_EXPECTED = re.compile(
    r"answer|truth|expect|gold|ideal|correct|solution|target|label|response|reply|output|keyword|^ref"
)
# Other tools' names for checks. As variables they would check nothing.
FOREIGN_CHECKS = re.compile(r"^(?:assert|(?:must|should)(?:not)?(?:contain|include|mention|say))")

# LangSmith and Phoenix spread an object over CSV columns, as in `input_question`.
INPUT_PREFIX = re.compile(r"inputs?[_.](?=.)", re.IGNORECASE)
OUTPUT_PREFIX = re.compile(r"(?:reference_)?outputs?[_.](?=.)", re.IGNORECASE)

EXPORT_MARKS = _names("dataset_id dataset_name source_trace_id source_run_id example_id")
EXPORT_RECORDS = EXPORT_MARKS | _names("""status created_at updated_at modified_at project_id source_observation_id
    valid_from attachments node_id""")  # they change with each export, and say nothing of the case
DEEPEVAL_MARKS = _names("retrieval_context source_file custom_column_key_values")
TRACE_MARKS = _names("run_type dotted_order resource_spans parent_observation_id span_kind")
CONTEXTS = _names("context contexts retrieval_context retrieved_contexts reference_contexts")
ROW_NUMBERS = re.compile(r"unnamed:\d+")  # pandas' index

HEADERS = frozenset(CASE_KEYS).union(*INPUTS, *EXPECTED, EXPECTED_CALLS, ANSWERS, CONTEXTS) - {"a", "q"}


def best(columns: Iterable[str], ranks: Ranks, prefix: re.Pattern[str] | None = None) -> list[str]:
    """Returns the columns of the first rank that has any. `prefix` is no part of their names."""
    named = {column: letters(prefix.sub("", column, 1) if prefix else column) for column in columns}
    ranked = ([column for column, name in named.items() if name in rank] for rank in ranks)
    return next(filter(None, ranked), [])
