"""From what an agent asks for to the changes of one commit, or a refusal that one retry mends."""
