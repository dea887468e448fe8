"""ATOMIC's nine relations between an event and its people."""

from enum import StrEnum


class Relation(StrEnum):
    X_INTENT = "xIntent"
    X_NEED = "xNeed"
    X_ATTR = "xAttr"
    X_EFFECT = "xEffect"
    X_REACT = "xReact"
    X_WANT = "xWant"
    O_EFFECT = "oEffect"
    O_REACT = "oReact"
    O_WANT = "oWant"

    @property
    def role(self) -> int:
        """Whose it is: 0 for PersonX and 1 for PersonY, as in `Event.roles`."""
        return 1 if self in (Relation.O_EFFECT, Relation.O_REACT, Relation.O_WANT) else 0

    @property
    def placeholder(self) -> str:
        return ("PersonX", "PersonY")[self.role]

    @property
    def counterpart(self) -> "Relation | None":
        """The same relation of the other person. Only the doer has an intent, need or attribute."""
        return _COUNTERPARTS.get(self)


_OF_THE_DOER = {
    Relation.O_EFFECT: Relation.X_EFFECT,
    Relation.O_REACT: Relation.X_REACT,
    Relation.O_WANT: Relation.X_WANT,
}
_COUNTERPARTS = _OF_THE_DOER | {own: other for other, own in _OF_THE_DOER.items()}

SOCIAL_RELATIONS = tuple(Relation)
RELATIONS = (Relation.X_INTENT, Relation.X_EFFECT, Relation.O_EFFECT, Relation.X_ATTR)
"""The paper's four."""
