"""The schema of an instance file. The fields' docstrings become the descriptions in the published JSON Schema."""

from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from regretopt.errors import InputError, unknown
from regretopt.model.names import fold

Number = Annotated[float, Field(strict=True, allow_inf_nan=False)]
Level = str | bool | int | Number
Missing = str | bool | Number
Mark = Literal[".", ","]
Shape = Literal["curved", "straight"]
Interval = tuple[Number, Number]

NO_ORDERS_FOR_CATALOGS = "orders are for a model or for [attributes], whose builds they describe, and not for a catalog"


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", use_attribute_docstrings=True, populate_by_name=False)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, data: Any) -> Any:
        known = [field.alias or name for name, field in cls.model_fields.items()]
        for key in data if isinstance(data, dict) else ():
            if key not in known:
                raise unknown("key", str(key), known)
        return data


class CatalogSection(Section):
    file: str | None = None
    """A CSV, TSV or xlsx file with one option a row, relative to the instance file."""
    id: str | None = None
    """The column that identifies a row. Default: its number."""
    title: str | None = None
    """The column that names an option on screen."""
    image: str | None = None
    """The column with the address of a picture."""
    link: str | None = None
    """The column with the address of the product's page."""
    show: list[str] = []
    """Columns to display besides the criteria."""
    export: Literal["shopify", "woocommerce", "magento", "prestashop", "bigcommerce", "google"] | None = None
    """The shop platform that wrote the file. Each product or variant becomes a row, with a column for each attribute
    and the columns Id, Title, Price, Picture, Link, Published and In stock."""
    product: str | None = None
    """The column that is the same in all the variants of one product."""
    carry: list[str] = []
    """Columns whose empty cells take the value in the product's first row."""
    sheet: str | None = None
    """The sheet of a workbook. Default: the one that has the criteria's columns."""
    header: Annotated[int, Field(ge=1, strict=True)] | None = None
    """The row of the header, from 1. Default: found."""
    separator: Literal[",", ";", "\t", "|"] | None = None
    """Between the cells of a text file. Default: found."""
    encoding: str | None = None
    """Of a text file, such as "cp1250". Default: found."""
    decimal: Mark | None = None
    """The decimal mark. Needed only where the numbers could be read both ways."""
    options: Literal["rows", "columns"] | None = None
    """Whether each row or each column is an option. Default: found."""
    directions: Annotated[int, Field(ge=0, strict=True)] | None = None
    """The row that says max or min (the column, if options are columns), from 1; 0 for none. Default: found."""
    units: Annotated[int, Field(ge=0, strict=True)] | None = None
    """The row that holds units (the column, if options are columns), from 1; 0 for none. Default: found."""
    weights: Annotated[int, Field(ge=0, strict=True)] | None = None
    """The row that holds weights (the column, if options are columns), from 1; 0 for none. Default: found."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.carry and not self.product:
            raise InputError("carry needs product, the column that a product's rows share")
        return self


class ColumnSection(Section):
    source: str | None = Field(None, alias="from")
    """The column to read. Default: the one of this name."""
    join: Annotated[list[str], Field(min_length=1)] | None = None
    """Columns to read as one text, in place of `from`. Missing values are skipped."""
    otherwise: str | None = None
    """The column to read where `from` is missing or 0, as a sale price often is."""
    separator: str = " "
    """Between the joined values."""
    pattern: str | None = None
    """A regular expression. The value is its first group, or the whole match."""
    combine: Literal["sum", "max"] | None = None
    """Makes one number of every group of every match of the pattern."""
    missing: Missing | None = None
    """What an empty cell, or one with no match, means: "worst", "drop", or a value."""
    missing_words: list[Level] | None = None
    """What stands for a missing value besides an empty cell, in place of NA, n/a, null, - and ?."""
    unit: str | None = None
    """The unit of bare numbers, to which other cells are converted."""
    decimal: Mark | None = None
    """This column's decimal mark."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.join and self.source:
            raise InputError("join cannot go with from")
        if self.otherwise and not self.source:
            raise InputError("otherwise needs from")
        if self.combine and self.pattern is None:
            raise InputError("combine needs a pattern")
        return self


class DisplaySection(Section):
    show: list[str] = []
    """Properties that customers see besides the criteria."""
    hide: list[str] = []
    """Parts that customers do not see."""
    labels: dict[str, str] = {}
    """What to call a part, a property or `variable=value` on screen."""
    groups: dict[str, list[str]] = {}
    """Headings, each with the parts that are listed under it."""


class ModelSection(DisplaySection):
    file: str | None = None
    """A UVL, DIMACS, FeatureIDE, XCSP 2.1, LP or MPS file, relative to the instance file."""
    properties: str | None = None
    """A table: the option's name, then one column a property."""
    decimal: Mark | None = None
    """The decimal mark of that table and of the orders. Needed only where the numbers could be read both ways."""
    orders: str | None = None
    """A table of past orders: a row for each build that was sold, a column for each variable, and perhaps `count`.
    Beside [attributes], [model] may have only this key, `sheet` and `decimal`."""
    sheet: str | None = None
    """The sheet that holds the orders. Needed only if several sheets of their workbook fit."""


class CriterionSection(Section):
    prefer: Literal["high", "low", "any", "ideal"] | None = None
    """Whether more or less is better; "any" for a matter of taste; "ideal" where each person has a best value.
    Default: an objective's own sense, else high."""
    shape: Shape | None = None
    """Whether its value may bend. Default: as under [weights]."""
    order: Annotated[list[Level], Field(min_length=2)] | None = None
    """Named levels from worst to best, evenly spaced."""
    breaks: Annotated[list[Number], Field(min_length=1)] | None = None
    """Where the slope of the value may change."""
    value: str | None = None
    """An expression to use in place of the column or property of this name."""
    weight: Interval | None = None
    """Bounds on the weight."""
    range: Interval | None = None
    """The ends of the scale, in place of the observed ones."""
    label: str | None = None
    """The name to display."""
    unit: str | None = None
    """The unit to display, and that of range, breaks and bare numbers in rules."""
    money: Annotated[bool, Field(strict=True)] = False
    """Also give losses in this criterion's unit."""
    missing: Missing | None = None
    """What a missing value in a catalog means: "worst", "drop", or a value."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.prefer == "any" and (self.order or self.breaks or self.value or self.range or self.money):
            raise InputError('prefer = "any" cannot go with order, breaks, value, range or money')
        if self.prefer == "ideal" and (self.order or self.breaks or self.money):
            raise InputError('prefer = "ideal" cannot go with order, breaks or money')
        if self.order and (self.breaks or self.value or self.range or self.money or self.prefer == "low"):
            raise InputError('order runs from worst to best, and cannot go with breaks, value, range, money or "low"')
        if self.order and len({fold(level) for level in self.order}) < len(self.order):
            raise InputError("order repeats a level")
        if self.breaks and sorted(set(self.breaks)) != self.breaks:
            raise InputError("breaks must increase")
        if self.weight and self.weight[0] > self.weight[1]:
            raise InputError("weight must be [lowest, highest]")
        if self.range and self.range[0] >= self.range[1]:
            raise InputError("range must be [lowest, highest]")
        return self


class WeightsSection(Section):
    scale: Literal["relative", "absolute"] = "relative"
    """relative: criteria run from 0 to 1 and weights sum to 1. absolute: values are used as they are."""
    shape: Shape | None = None
    """Whether values may bend. Default: in an interview on a relative scale, but not for solve, evaluate and export."""
    ranges: Literal["observed", "payoff"] | None = None
    """Whether scales span all options, or a payoff table. Default: the table, if every criterion is an objective of a
    model. It is always the table if a criterion has no worst value."""
    known: list[str] = []
    """Linear constraints on the weights."""


class InstanceFile(Section):
    """A regretopt instance: options, rules, criteria and what is known of the weights."""

    json_schema_address: str | None = Field(None, alias="$schema")
    name: str | None = None
    rules: list[str] = []
    """Conditions that every recommended option satisfies."""
    catalog: CatalogSection | None = None
    attributes: dict[str, list[Level] | dict[str, dict[str, Number]]] | None = None
    """For each attribute, its values: a list, or a table of each value's properties."""
    display: DisplaySection | None = None
    """What customers see of [attributes]."""
    columns: dict[str, ColumnSection] = {}
    """Catalog columns derived from others."""
    model: ModelSection | None = None
    criteria: dict[str, CriterionSection] = {}
    weights: WeightsSection = WeightsSection()

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        keys = self.model.model_fields_set if self.model is not None else set()
        names_only_orders = bool(keys) and keys <= {"orders", "sheet", "decimal"}
        if names_only_orders and "orders" in keys and self.catalog is not None:
            raise InputError(NO_ORDERS_FOR_CATALOGS)
        model = None if names_only_orders and self.attributes is not None else self.model
        if sum(source is not None for source in (self.catalog, self.attributes, model)) != 1:
            raise InputError("the options must come from exactly one of [catalog], [attributes] and [model]")
        if self.columns and self.catalog is None:
            raise InputError("[columns] needs a [catalog]")
        if self.display and self.attributes is None:
            raise InputError("[display] goes with [attributes]; [catalog] and [model] hold those keys themselves")
        for name, criterion in self.criteria.items():
            if criterion.missing is not None and (self.catalog is None or criterion.value):
                raise InputError(f"criteria.{name}: missing applies only to a catalog's column")
            if self.weights.scale == "absolute" and criterion.weight is None:
                raise InputError(f'criteria.{name}: scale = "absolute" needs weight = [lowest, highest]')
        if len(money := [name for name, criterion in self.criteria.items() if criterion.money]) > 1:
            raise InputError(f"only one criterion can be money, not {' and '.join(money)}")
        return self


def json_schema() -> dict[str, Any]:
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **InstanceFile.model_json_schema()}


def validate(data: object) -> InstanceFile:
    """Check the contents of an instance file against the schema."""
    try:
        return InstanceFile.model_validate(data)
    except ValidationError as error:
        raise explain(error) from None


def explain(error: ValidationError) -> InputError:
    """Return the most informative validation error. Where a value fits no branch of a union, that is the deepest."""
    faults = error.errors()
    fault = max((other for other in faults if other["loc"][:2] == faults[0]["loc"][:2]), key=lambda f: len(f["loc"]))
    place = ".".join(str(part) for part in fault["loc"] if "[" not in str(part))
    cause = str(fault["ctx"]["error"]) if fault["type"] == "value_error" else fault["msg"].lower()
    if fault["type"] == "model_type":
        cause = "expected a table of keys"
    return InputError(f"{place}: {cause}" if place else cause)
