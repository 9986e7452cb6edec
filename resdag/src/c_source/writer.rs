//! The pieces of a C file: constant tables, the fields of the state, and the statements of a step.

use resdag_core::{Values, Weights};

const NUMBERS_IN_A_LINE: usize = 8;

/// The user's text, with nothing left in it that could end a comment or splice a line.
pub(super) fn commented(text: &str) -> String {
    let is_unsafe =
        |letter: char| !(letter.is_ascii_alphanumeric() || " _-+.,:=()[]%".contains(letter));
    text.replace(is_unsafe, "_")
}

pub(super) struct Writer {
    /// What every name outside a function starts with.
    pub prefix: String,
    pub is_single: bool,
    pub tables: String,
    pub fields: String,
    pub step: String,
}

impl Writer {
    /// The type of the arithmetic.
    pub(super) fn real(&self) -> &'static str {
        if self.is_single { "float" } else { "double" }
    }

    /// A constant of that type.
    pub(super) fn number(&self, value: f64) -> String {
        match self.is_single {
            true => format!("{:e}f", value as f32),
            false => format!("{value:e}"),
        }
    }

    /// The function of libm for that type.
    pub(super) fn function(&self, name: &str) -> String {
        format!("{name}{}", if self.is_single { "f" } else { "" })
    }

    /// Adds statements to the step.
    pub(super) fn lines(&mut self, text: &str) {
        for line in text.lines() {
            self.step += &format!("    {line}\n");
        }
    }

    /// Adds an array to the state, and returns how the step reaches it.
    pub(super) fn field(&mut self, name: &str, length: usize, meaning: &str) -> String {
        self.fields += &format!(
            "    {} {name}[{length}]; /* {} */\n",
            self.real(),
            commented(meaning)
        );
        format!("s->{name}")
    }

    fn table(&mut self, name: &str, kind: &str, entries: Vec<String>) -> String {
        let name = format!("{}_{name}", self.prefix);
        let lines = Vec::from_iter(
            entries
                .chunks(NUMBERS_IN_A_LINE)
                .map(|line| line.join(", ")),
        );
        let length = entries.len();
        self.tables += &format!(
            "static const {kind} {name}[{length}] = {{\n    {}\n}};\n",
            lines.join(",\n    ")
        );
        name
    }

    /// Adds a table of doubles, and returns its name.
    pub(super) fn doubles(&mut self, name: &str, values: impl Iterator<Item = f64>) -> String {
        self.table(
            name,
            "double",
            values.map(|value| format!("{value:e}")).collect(),
        )
    }

    /// Adds a table that is as narrow as the values and the arithmetic allow, and returns its name.
    pub(super) fn numbers(&mut self, name: &str, values: impl Into<Values>) -> String {
        let narrow = match values.into() {
            Values::Wide(values) if !self.is_single => {
                return self.doubles(name, values.into_iter());
            }
            Values::Wide(values) => values.into_iter().map(|value| value as f32).collect(),
            Values::Narrow(values) => values,
        };
        self.table(
            name,
            "float",
            narrow.iter().map(|value| format!("{value:e}f")).collect(),
        )
    }

    /// Adds a table of the smallest type that holds these positions, and returns its name.
    pub(super) fn positions(&mut self, name: &str, positions: &[usize]) -> String {
        let kind = match positions.iter().max() {
            None | Some(..=0xff) => "uint8_t",
            Some(..=0xffff) => "uint16_t",
            Some(_) => "uint32_t",
        };
        self.table(name, kind, positions.iter().map(usize::to_string).collect())
    }

    /// Adds the statements for `sums += matrix · vector`.
    pub(super) fn add_product(&mut self, name: &str, matrix: &Weights, vector: &str, sums: &str) {
        if matrix.non_zeros() == 0 || matrix.scale() == 0.0 {
            return;
        }
        let values = self.numbers(name, matrix.values().clone());
        let columns = matrix.columns();
        let row_sum = match matrix.pattern() {
            None => format!(
                "for (j = 0; j < {columns}; j++) sum += {values}[i * {columns} + j] * {vector}[j];"
            ),
            Some(pattern) => {
                let starts = self.positions(&format!("{name}_starts"), &pattern.row_starts);
                let places = Vec::from_iter(pattern.columns.iter().map(|&column| column as usize));
                let places = self.positions(&format!("{name}_columns"), &places);
                format!(
                    "for (j = {starts}[i]; j < {starts}[i + 1]; j++) sum += {values}[j] * {vector}[{places}[j]];"
                )
            }
        };
        let rows = matrix.rows();
        let real = self.real();
        let scale = self.number(matrix.scale());
        self.lines(&format!(
            "for (i = 0; i < {rows}; i++) {{\n    {real} sum = 0;\n    size_t j;\n    {row_sum}\n    {sums}[i] += {scale} * sum;\n}}"
        ));
    }
}
