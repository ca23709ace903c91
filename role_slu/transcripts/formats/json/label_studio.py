"""A Label Studio task: a dialogue of paragraphs, with the labels that coders gave them."""

from role_slu.errors import InputError
from role_slu.layout import Layout
from role_slu.transcripts.cells import listing
from role_slu.transcripts.formats.json.messages import Record


def is_task(record: Record) -> bool:
    return isinstance(record.get("data"), dict) and isinstance(record.get("annotations"), list)


def label_paragraphs(task: Record, paragraphs: list[Record], layout: Layout) -> list[Record]:
    """The paragraphs, with a column for each labelling tag. A lone tag's is the layout's.

    A task with several annotations has its paragraphs once for each, for `--utterance-id`.
    """
    try:
        return _labelled(task, paragraphs, layout)
    except InputError:
        raise
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        raise InputError(f"the Label Studio task is incomplete ({error!r}).") from error


def _labelled(task: Record, paragraphs: list[Record], layout: Layout) -> list[Record]:
    annotations = [x for x in task["annotations"] if x.get("result") and not x.get("was_cancelled")]
    results = [result for annotation in annotations for result in annotation["result"]]
    # A result is a region, or else a choice for the region of its id or for the whole task.
    if strays := {x["type"] for x in results} - {"paragraphlabels", "choices"}:
        raise InputError(
            f"the Label Studio task {task.get('id')} has labels of the type {listing(strays)}, "
            "which would not be read. Label with ParagraphLabels, or to read only the talk, give "
            "--records data.NAME with the name of its list."
        )
    tags = {str(x["from_name"]) for x in results if x["type"] == "paragraphlabels"}
    rows = []
    for annotation in annotations or [{"result": []}]:
        own = [dict(paragraph) for paragraph in paragraphs]
        regions = {x.get("id"): x["value"] for x in annotation["result"] if "start" in x["value"]}
        for result in annotation["result"]:
            region = regions.get(result.get("id")) or {"start": 0, "end": len(own)}
            first, last = int(region["start"]), int(region["end"])
            if last > first and region.get("endOffset") == 0:  # it ends where that one begins
                last -= 1
            tag = str(result["from_name"])
            column = layout.labels[0] if {tag} == tags and len(layout.labels) == 1 else tag
            for row in own[first : last + 1]:
                labels = [*row.get(column, ()), *result["value"][result["type"]]]
                row[column] = list(dict.fromkeys(labels))
        if len(annotations) > 1:
            coder = annotation.get("completed_by")
            own = [row | {"paragraph": n, "coder": coder} for n, row in enumerate(own, 1)]
        rows += own
    return sorted(rows, key=lambda row: row["paragraph"]) if len(annotations) > 1 else rows
