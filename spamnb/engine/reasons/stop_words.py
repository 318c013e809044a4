"""Words that tell a reader nothing, however they counted. They are only left out of reasons, never out of a model."""

_ENGLISH = """
about above after again against ago all almost already also although always among and another any anyone anything are
around because been before being below between both but came can cannot come could did does doing done down during
each either else enough even ever every few following for from further get gets getting goes going got had has have
having her here hers him his how however into its itself just least less let like made make many may maybe might mine
more most much must myself neither never nor not nothing now off often once one only onto other others our ours out
over own per perhaps quite rather really said same say says see shall she should simply since some someone something
still such than that the their theirs them then there therefore these they thing things this those though through thus
too two under unless until upon use used using very via want was way well went were what whatever when where whether
which while who whom whose why will with within without would yes yet you your yours yourself
"""
_OTHER_LANGUAGES = """
aber als auch auf aus bei das dass dem den der des die ein eine einen einer für haben hat ich ihr ihre ist mit nicht
noch oder sich sie sind und von wenn werden wie wir wird zum zur
aux avec ces cette dans elle est les mais nous par pas plus pour que qui sont sur une vos votre vous
como con del esta este las los más não nos nós para pero por seu sua sus uma una uno você
che della gli non sono het een van voor zijn dat niet
bir daha gibi için ile olan olarak veya
ada akan atau dan dari dengan ini itu untuk yang
был вам вас все для его если есть или как так что это
"""
# What is left of addresses, markup and dates.
_DEBRIS = """
com net org www http https html mailto nbsp fwd url date wrote
mon tue wed thu fri sat sun jan feb mar apr jun jul aug sep sept oct nov dec
"""
STOP_WORDS = frozenset(f"{_ENGLISH} {_OTHER_LANGUAGES} {_DEBRIS}".split())
