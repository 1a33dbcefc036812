"""The English that `ask_graph` knows."""


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


# Never searched for.
STOP_WORDS = _words("""
    about above after again against all also and any anyone anything are aren because been before
    being below between both but can cannot could couldn did didn does doesn doing don down during
    each else ever few for from further get got had hadn has hasn have haven having her here hers
    him his how into isn its itself just know let made make many might more most much must nor not
    now off once only other our ours out over own please same shall she should shouldn show some
    something still such tell than that the their theirs them then there these they this those
    through too under until use used using very want was wasn were weren what whatever when where
    whether which while who whom whose will with won would wouldn yet you your yours
""")

# Searched for, but so ordinary that a graph which lacks one may still hold the answer.
ORDINARY_WORDS = _words("""
    able actually add added adding already always another approach approaches around ask asked away
    back bad became become begin best better big bring broke broken build built call called came
    case change changed changes changing code come comes current currently day days deal describe
    detail details different doing end ended enough even every everything exactly example exist
    existing exists explain far find first fix fixed found full give given goes going gone good
    great handle handled handles handling help hold idea important information issue issues keep
    kept kind known last later learn learned learnt least left less like list little long look
    looked looking lot main makes making matter mean means move moved need needed needs never new
    next nothing often old one overall part people place plan point possible problem problems
    project put question quite ran rather really regarding related right run running said say see
    seem seen set side since small start started state stop stopped stuff summarise summarize
    summary support sure take taken thing things think thought time today took tried try trying
    turn two understand uses way ways week well went whole within without work worked working works
    write written wrong wrote year yesterday
""")

# The words that say which way to follow edges.
CUES = {
    "rationale": _words("""
        why reason reasons rationale choose chose chosen choice choices decide decided pick picked
        prefer preferred instead alternative alternatives considered tradeoff tradeoffs
    """),
    "history": _words("""
        replace replaced replaces history previous previously originally earlier pivot pivoted
        revisited reverted switch switched evolve evolved
    """),
    "dependency": _words("""
        block blocks blocked blocking blocker blockers depend depends dependency dependencies
        require requires required waiting enables
    """),
    "outcome": _words("result results resulted happen happened succeed succeeded"),
}

TYPE_WORDS = {
    word: node_type
    for node_type in ("goal", "option", "decision", "action", "outcome", "observation", "revisit")
    for word in (node_type, f"{node_type}s")
}
STATUS_WORDS = {
    "pending": ("pending",),
    "active": ("active",),
    "open": ("pending", "active"),
    "unfinished": ("pending", "active"),
    "completed": ("completed", "done"),
    "finished": ("completed", "done"),
    "done": ("completed", "done"),
    "rejected": ("rejected",),
    "superseded": ("superseded",),
    "abandoned": ("abandoned",),
}
RECENCY_WORDS = _words("recent recently latest newest lately")
