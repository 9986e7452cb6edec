# Written from the table of options by `RESDAG_GENERATED=write cargo test --workspace generated`.
# fmt: off
# ruff: noqa: E501
"""The keywords that describe a model."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal, TypedDict

from numpy.typing import ArrayLike


class Options(TypedDict, total=False):
    """The options of a model, and where it runs. None stands for the default."""

    backend: Literal["faer", "blas"] | None
    threads: int | None
    sample_weight: Any
    """The rows' weights, in place of a weight_column."""
    cell: Literal["esn", "ngrc", "es2n", "resesn", "eusn", "cornn", "gated", "legendre", "lif", "filters"] | None
    """The kind of reservoir. Without it, the model is chosen on held-out rows: options that are given stay fixed, and the other defaults do not apply. Default: chosen automatically."""
    baseline: Literal["last-value", "last-season"] | None
    """Makes a forecast that learns nothing, to compare others with. Default: none."""
    direct: bool | None
    """Makes a direct model, for measured series: a mean of smoothing, seasonal regressions and a readout for each lead time, weighted on held-out rows. Default: false (a chosen model may be one, unless this is false)."""
    season: int | Sequence[int] | None
    """The periods of the seasons in rows, or 1 for none. Default: from the calendar, and found in the rows."""
    horizon: int | None
    """How many rows ahead automatic choices are judged. At most 200 are used. Default: a mix of up to 128."""
    layers: int | None
    """Stacks this many reservoirs, each with its own weights and reading the one before. Default: 1."""
    readout_input: Literal["state", "input-state", "ott", "power"] | None
    """What the readout sees. Default: input-state (state for layers, hybrids and sequences)."""
    equations: str | Sequence[str] | None
    """Makes a hybrid with your approximate model: for each column to forecast, its next value as a formula in the columns' names, or with `equation_step`, its rate of change. Default: none."""
    physical_model: Callable[[Any], ArrayLike] | None
    """Makes a hybrid with a function from a row of the feedback and the drivers to the next row; in Python, from an array of such rows. A model that has one cannot be saved. Default: none."""
    pooling: Literal["last", "mean", "both", "shares"] | None
    """What the readout sees of a whole sequence. Default: both (shares without a cell)."""
    dilations: int | Sequence[int] | None
    """The time scales. Each gets cells of its own, whose state follows from that so many rows before. `units` and `filters` are shared out among them. Default: eight, from 1 to a tenth of the median length."""
    nodes: Sequence[Mapping[str, Any]] | None
    """Makes the model a graph of these nodes. Default: none."""
    supplied: str | float | None
    """Names the arrays and functions that a model was given. Text cannot hold them, so its options are refused unless they are given again. Default: none."""
    seed: int | None
    """Selects the random weights and the training noise. Default: 0."""
    ridge: float | Literal["auto"] | None
    """The ridge penalty. `auto` picks the one that does best on held-out rows. Default: auto."""
    no_intercept: bool | None
    """Fits the readout without an intercept. Default: false."""
    class_weight: str | Mapping[Any, float] | None
    """Makes some classes count for more: `balanced`, or weights such as `fault=10,ok=1`. A class's probability is multiplied by its weight. Default: 1 for each."""
    learn: Literal["value", "increment"] | None
    """Whether the readout is fitted to the next value, or to the change to it. Default: value."""
    washout: int | None
    """The first rows of each series, which are run but not fitted. Default: 100, or a fifth of the shortest series if that is less; for an NG-RC, (delays - 1) x stride."""
    training_noise: float | None
    """The deviation of the noise added to the scaled feedback while fitting, which can make forecasts more stable. It never reaches the targets. Default: 0."""
    state_noise: float | None
    """The deviation of the uniform noise added to each unit after each step while fitting. Default: 0."""
    learning: Literal["ridge", "rls", "lms", "force", "smoothing", "sparse"] | None
    """How readouts are fitted: to all rows at once, on few terms, row by row, or together with the clean path of noisy rows. Default: ridge."""
    keep_accumulator: bool | None
    """Keeps what ridge regression knows of the data, so that `update` can add more. It takes 4 x features² bytes. Default: false."""
    columns: str | Sequence[str] | None
    """The columns to forecast, or with `targets`, the inputs. Default: all that are neither drivers nor targets."""
    drivers: str | Sequence[str] | None
    """Inputs that are known in advance. Default: none."""
    targets: str | Sequence[str] | None
    """Makes an open-loop model, which estimates these columns in each row from the inputs up to that row. Default: none."""
    weight_column: str | None
    """The column that says how much the estimate of each row counts in the fit. A weight of 2 counts as two rows. A row of weight 0 is run, but neither fitted nor scored. Default: 1 for each row."""
    series_column: str | Sequence[str] | None
    """The columns that say which series each row of a long table belongs to. Default: none."""
    label_column: str | None
    """The column with each series' class or target, which makes a model of whole series. Default: none."""
    row_labels: bool | None
    """Takes the label column as the class of each row, which makes a classifier of rows. Default: false."""
    time_column: str | Sequence[str] | None
    """The columns that hold the time. `none` takes the rows as they come. Default: found in the table."""
    time_zone: str | float | None
    """The zone whose clock the times follow, such as `Europe/Berlin`. Default: the times' own."""
    resample: str | float | None
    """Averages the rows over steps of this length, such as `15min`, `1d` or `month`. Default: none."""
    missing: str | float | Sequence[str | float] | None
    """The numbers or words that mark a missing value. `none` says that no number does. Default: empty cells, NA and the like."""
    delimiter: str | float | None
    """What separates the cells: `comma`, `semicolon`, `tab`, `space`, `bar` or any one mark. Default: found from the rows."""
    decimal: Literal["point", "comma"] | None
    """The decimal mark. Default: found from the numbers."""
    date_order: Literal["dmy", "mdy", "ymd"] | None
    """The order of day, month and year in dates such as 01/02/03. Default: found from the dates."""
    sheet: str | float | None
    """The sheet of a workbook, by its name or its number from 1. Default: the first."""
    scaler: Literal["standard", "minmax", "none"] | None
    """How each column is scaled. Default: standard."""
    precision: Literal["f64", "f32"] | None
    """The arithmetic of the cells. Default: f64 (f32 for shares)."""
    driver_lead: int | None
    """1 lets the step that predicts a row see that row's drivers, and 0 those of the row before. Default: 0."""
    bounded: bool | None
    """Keeps forecasts near the range of the training data and the history, with more room for a column that trends, and keeps a column that was never negative so. A direct model does only the last. Default: false (true for a chosen or direct model)."""
    pad_history: bool | None
    """Takes a history that is shorter than the washout to follow a rest at its first row. Default: false (true for a chosen model)."""
    ensemble: int | None
    """Makes an ensemble of this many models, with seeds that count up from `seed`. Default: none."""
    members: Sequence[Mapping[str, Any]] | None
    """Makes an ensemble of these models. What a member leaves out comes from the options beside this one. Default: none."""
    combine: Literal["mean", "median"] | None
    """How the members' outputs are joined. Default: mean (median for a chosen model)."""
    ensemble_feedback: Literal["independent", "joint"] | None
    """Whether each member is fed its own forecast or the joint one. Default: independent."""
    units: int | None
    """The size of the reservoir. Default: 500 (256 over all dilations)."""
    spectral_radius: float | None
    """The largest modulus of an eigenvalue, to which the recurrent matrix is rescaled. Default: 0.9 (supplied weights stay as they are)."""
    leak_rate: ArrayLike | None
    """How much of a unit's state each step replaces, from 0 to 1: one value, or one for each unit. Default: 1."""
    activation: Literal["tanh", "relu", "sigmoid", "identity", "sin"] | None
    """The units' function. Default: tanh (relu for the cell gated)."""
    input_scaling: float | None
    """The input weights are drawn between minus and plus this. Default: 1 (0.1 for a hybrid; over the root of the columns for shares)."""
    bias_scaling: float | None
    """The biases are drawn between minus and plus this, so 0 gives none. Default: 1 (0.3 for shares)."""
    input_weights: Literal["uniform", "normal", "sign", "sparse", "block", "minimal"] | None
    """How the input weights are drawn. Default: uniform (block for a hybrid)."""
    topology: Literal["dense", "erdos-renyi", "diagonals", "ring", "delay-line", "zero", "fixed-in-degree", "watts-strogatz", "barabasi-albert", "cycle-jumps", "delay-line-feedback", "orthogonal", "antisymmetric", "block-diagonal"] | None
    """How the units are linked. Default: dense (erdos-renyi if density is given)."""
    column_scaling: ArrayLike | None
    """A further factor on the input weights of each column, and then of each driver. With layers, it is for the first. Default: 1 for each."""
    density: float | None
    """The share of links that exist. Default: 0.1 for erdos-renyi, and 10 links a unit for diagonals."""
    link_weight: float | None
    """The weight of each forward link, before any rescaling. Default: 0.1."""
    embedding: int | None
    """The units read this many rows: the last, its change, the change of that and so on, each at its own scale. The readout sees those rows too. Default: 1."""
    plasticity: int | None
    """The passes of intrinsic plasticity over the training data, before the readout is fitted. Default: 0."""
    weights: Mapping[str, Any] | None
    """Weights to use instead of drawing them: `weight_hh`, `weight_feedback`, and optionally `weight_input` and `bias_h`. `--weights` and Python's `weights` take any of the arrays that `export` gives. Default: none."""
    delays: int | None
    """The number of taps, k: this row and the earlier ones that the features are made of. Default: 2."""
    stride: int | None
    """The rows between taps, s. Default: 1."""
    degree: int | None
    """The degree of the monomials, p. Default: 2."""
    cumulative: bool | None
    """Uses every degree up to p. Default: false."""
    no_constant: bool | None
    """Leaves out the constant feature. Default: false."""
    no_linear: bool | None
    """Leaves out the linear features. Default: false."""
    patch: int | Sequence[int] | None
    """Takes the columns as a field, and cuts it into patches of this length, or of these rows and columns. Default: none."""
    grid: int | Sequence[int] | None
    """The field's length, or its rows and columns, which the table has row after row. Default: a line."""
    halo: int | None
    """The points on each side of a patch that it reads too. Default: the patch's width."""
    boundary: Literal["periodic", "bounded"] | None
    """What lies beyond the field's edges. Default: periodic."""
    readouts: Literal["shared", "per-patch"] | None
    """Whether there is one readout for all patches, or one for each. Default: shared."""
    beta: float | None
    """The weight of the nonlinear path. Default: 0.9."""
    alpha: float | None
    """The weight of the orthogonal path. Default: 0.5."""
    epsilon: float | None
    """Eusn: the size of the Euler step; cornn: the damping. Default: eusn: 0.01; cornn: 1."""
    gamma: float | None
    """Eusn: the diffusion; cornn: the stiffness. Default: eusn: 0.01; cornn: 1."""
    time_step: float | None
    """The cell's time for each row. Default: cornn: 0.1; legendre: 1."""
    gate_bias: float | None
    """The gate's bias; more keeps the state longer. Default: 2."""
    order: int | None
    """The coefficients for each channel. Default: 16."""
    theta: float | None
    """The length of the window. Default: 100."""
    channels: int | None
    """Mixes the inputs into this many channels; 0 keeps them. Default: 0."""
    tau_mem: float | None
    """The membrane's time constant, in rows. Default: 20."""
    tau_syn: float | None
    """The current's time constant, in rows; 0 gives it no memory. Default: 0."""
    threshold: float | None
    """The voltage above which a neuron fires. Default: 1."""
    reset: Literal["subtract", "zero"] | None
    """What a spike does to the voltage. Default: subtract."""
    trace_decay: float | None
    """The share of the trace that a step keeps. Default: 0.9."""
    emits: Literal["trace", "spikes", "voltage"] | None
    """The cell's output. Default: trace."""
    filters: int | None
    """The number of random filters; with pooling by shares, over all dilations and beside any cell. Default: 384."""
    links: int | None
    """Fixed-in-degree: the links into each unit; watts-strogatz: the neighbours of each unit in the ring, rounded up to even; barabasi-albert: the links that each new unit makes. Default: fixed-in-degree: 10; watts-strogatz: 6; barabasi-albert: 1."""
    rewiring: float | None
    """The chance that a link's far end moves to a random unit. Default: 0.1."""
    jump_weight: float | None
    """The weight of the jumps, before any rescaling. Default: 0.1."""
    jump: int | None
    """The units between the ends of a jump. Default: 3."""
    back_weight: float | None
    """The weight backwards, before any rescaling. Default: 0.1."""
    block_size: int | None
    """The units in a group. Default: 10."""
    forgetting: float | None
    """The weight that a row keeps with each later row. Default: 1."""
    delta: float | None
    """The penalty on the weights at the start. Default: 0.01."""
    learning_rate: float | None
    """The size of a step; 0 takes 0.5 / (features + 1). Default: 0."""
    input_density: float | None
    """The share of units that each input reaches. Default: 0.1."""
    interlayer_scaling: float | None
    """The input scaling of the layers after the first. Default: 0.5."""
    plasticity_mean: float | None
    """The mean that the units aim for. Default: 0."""
    plasticity_deviation: float | None
    """The deviation that they aim for. Default: 0.1."""
    plasticity_rate: float | None
    """The size of their steps. Default: 0.001."""
    equation_step: float | None
    """Makes the equations rates of change, with this time between rows; with 0 they give the next row. Default: 0."""
    period: int | None
    """The rows in one season. Default: 12."""
    exponent: float | None
    """The power. Default: 3."""
    keep_sign: bool | None
    """Takes the power of the size, and keeps the sign. Default: false."""
    padding: float | None
    """The constant. Default: 1."""
    share: float | None
    """The share of the entries that is squared. Default: 0.5."""


# The options that take a list, for which a single value may stand.
LISTS = ["season", "equations", "dilations", "columns", "drivers", "targets", "series_column", "time_column", "patch", "grid"]

# The defaults of each estimator's cell.
DEFAULTS: dict[str, dict[str, Any]] = {
    "esn": {"cell":"esn","readout_input":"input-state","seed":0,"ridge":"auto","learn":"value","scaler":"standard","precision":"f64","units":500,"spectral_radius":0.9,"leak_rate":1.0,"activation":"tanh","input_scaling":1.0,"bias_scaling":1.0,"topology":"dense"},
    "ngrc": {"cell":"ngrc","seed":0,"ridge":"auto","learn":"value","scaler":"standard","precision":"f64","delays":2,"stride":1,"degree":2,"cumulative":False,"no_constant":False,"no_linear":False},
}
