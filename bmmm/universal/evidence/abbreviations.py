"""Grammatical abbreviations of interlinear glosses, in groups that imply similar parts of speech.

They are those of the Leipzig Glossing Rules, with common additions and variants. A trained head
depends on the order of the groups, but an abbreviation can be added to a group without retraining.
"""

_GROUP_MEMBERS = {
    "person": "1 2 3 incl excl inc exc",
    "noun_class": "4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 nc cl aug iv",
    "number": "sg pl du sing plur dual pau pauc coll distr sgv",
    "gender": "m f n masc fem neut anim inan hum nhum",
    "tense": "pst prs fut past pres aor npst nfut rem remt rec hod imperf pret pqp plup tam",
    "aspect": "pfv ipfv prf perf pf ipf impf prog hab cont dur iter compl cpl acpl incpl icpl "
    "inch incep prosp res stat seq narr impfv",
    "mood": "ind sbjv subj imp cond cnd irr real opt jus juss hort pot abil oblg deb des desid "
    "evid ev mir decl fv",
    "voice": "caus cau pass appl mid antip tr intr vblz vbz inv recp recip av pv",
    "nonfinite": "inf ptcp cvb ger conv ss ds sup",
    "nominalizer": "nmlz nmz nmzr nmlzr vnoun vn dim agt",
    "argument": "sbj obj s a o p sm om agr",
    "core_case": "nom acc erg abs obl voc",
    "oblique_case": "dat loc abl all ins inst instr com ben ess ill ela ine ade prol perl term "
    "lat dir equ soc",
    "genitive": "gen assoc ass cstr lnk lk link ez",
    "possessive": "poss pos psr",
    "article": "def indf indef art det spec",
    "demonstrative": "dem prox dist med deict ana anaph",
    "pronoun": "pro pron refl log",
    "negation": "neg proh",
    "copula": "cop aux pred exist ident",
    "subordinator": "comp sub subord quot qot purp csl sim conc",
    "relative": "rel",
    "coordinator": "conj coord cnj disj",
    "question": "q ques quest interr int wh",
    "particle": "foc top emph ptcl prt part pcl dm disc add restr hon",
    "interjection": "intj interj exclam fill hesit hes ideo idph ideoph idp bkl",
    "adposition": "prep postp post adp pp",
    "numeral": "card ord num",
    "classifier": "clf class",
    "adjective": "adj adjz attr cmpr",
    "adverb": "adv advz mnr ints",
    "name": "pn npr name propn nprop",
}
GROUP_NAMES = tuple(_GROUP_MEMBERS)
# The index in `GROUP_NAMES` of each lower-case abbreviation. Its first group takes precedence.
ABBREVIATION_GROUPS = frozendict(
    {
        abbreviation: group_index
        for group_index, members in reversed(list(enumerate(_GROUP_MEMBERS.values())))
        for abbreviation in members.split()
    }
)
