"""Taking commits out again, and keeping all that came later."""

from collections.abc import Sequence
from dataclasses import replace

from patchdiff_hub.actors import past
from patchdiff_hub.actors.commits import Attempt, Committed
from patchdiff_hub.actors.editing import gather_rewrites
from patchdiff_hub.actors.workspace import Workspace
from patchdiff_hub.protocol.edits.failures import Refused
from patchdiff_hub.protocol.edits.rewrites import RewriteRequest, inverse, plan_rewrites
from patchdiff_hub.protocol.edits.workbench import Proposal
from patchdiff_hub.protocol.log import Author

ADVICE = "Later work builds on this. Revert that first, or edit the text in `conflicts` yourself."


async def revert(
    workspace: Workspace, branch: str, author: Author, seqs: Sequence[int]
) -> Committed:
    newest_first = reversed(await past.commits(workspace, seqs))
    steps = [[inverse(rewrite) for rewrite in commit] for commit in newest_first]

    def decide(request: RewriteRequest) -> Proposal | Refused:
        decision = plan_rewrites(request)
        return decision if isinstance(decision, Refused) else replace(decision, reverts=list(seqs))

    paths = [rewrite.path for step in steps for rewrite in step]
    attempt = Attempt(author, lambda view: gather_rewrites(view, steps, ADVICE), decide, paths)
    return await attempt.commit(workspace, branch)
