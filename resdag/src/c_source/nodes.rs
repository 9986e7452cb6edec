//! The C statements of each kind of node.

use resdag_core::cell::{Activation, EsnSpec, NgrcSpec};
use resdag_core::{Arrays, Parameters};

use super::writer::Writer;
use crate::base::{Error, Result};
use crate::graph::{BuiltNode, INTERCEPT, Products, WEIGHT};
use crate::plan::{Combine, EXPONENT, KEEP_SIGN, NodeKind, PADDING, Transform};

/// Where the step joins a node's inputs.
pub(super) const INPUT: &str = "s->joined";

/// A node as its statements see it.
pub(super) struct Site {
    /// What the names of its tables and fields start with.
    pub name: String,
    /// The array of its output, which lasts from step to step.
    pub output: String,
    pub width: usize,
    /// The width of each of its inputs.
    pub input_widths: Vec<usize>,
}

impl Site {
    fn input_width(&self) -> usize {
        self.input_widths.iter().sum()
    }

    /// The statement that sets each entry `i` of the output.
    fn each(&self, value: &str) -> String {
        format!(
            "for (i = 0; i < {}; i++) {}[i] = {value};",
            self.width, self.output
        )
    }
}

/// The refusal of a model that C code is not written for.
pub(super) fn unsupported(what: &str) -> Error {
    let reason = format!("to {what}; it is for ESNs and NG-RCs, and their stacks and ensembles");
    Error::inapplicable("export to C", reason)
}

impl Writer {
    /// Adds the statements that compute a node's output from its joined inputs.
    pub(super) fn node(&mut self, node: &BuiltNode, site: &Site) -> Result<()> {
        let width = site.width;
        match &node.spec.kind {
            NodeKind::Cell(cell) => match (cell.as_esn(), cell.as_ngrc()) {
                (Some(esn), _) => self.esn(esn, &node.arrays, site)?,
                (_, Some(taps)) => self.ngrc(taps, site),
                _ => return Err(unsupported(&format!("a cell of kind {}", cell.kind))),
            },
            NodeKind::Readout(_) => {
                let intercept = node.arrays.vector(INTERCEPT)?.to_vec();
                let intercept = self.numbers(&format!("{}_intercept", site.name), intercept);
                self.lines(&site.each(&format!("{intercept}[i]")));
                let name = format!("{}_weight", site.name);
                self.add_product(&name, node.arrays.matrix(WEIGHT)?, INPUT, &site.output);
            }
            NodeKind::Select(entries) => {
                let entries = self.positions(&format!("{}_entries", site.name), entries);
                self.lines(&site.each(&format!("{INPUT}[{entries}[i]]")));
            }
            NodeKind::Add => self.lines(&site.each(&format!("{INPUT}[i] + {INPUT}[{width} + i]"))),
            NodeKind::Combine { combine, .. } => self.combine(*combine, site),
            NodeKind::Transform {
                transform,
                parameters,
            } => self.transform(*transform, parameters, site)?,
            other => return Err(unsupported(&format!("a node of kind {}", other.name()))),
        }
        Ok(())
    }

    fn esn(&mut self, esn: &EsnSpec, arrays: &Arrays, site: &Site) -> Result<()> {
        let Site {
            name,
            output,
            width,
            ..
        } = site;
        let sums = self.field(&format!("{name}_sums"), *width, "its summed inputs");
        let bias = self.numbers(&format!("{name}_bias"), arrays.vector("bias_h")?.to_vec());
        self.lines(&format!(
            "for (i = 0; i < {width}; i++) {sums}[i] = {bias}[i];"
        ));
        self.add_product(
            &format!("{name}_recurrent"),
            arrays.matrix("weight_hh")?,
            output,
            &sums,
        );
        self.add_product(
            &format!("{name}_feedback"),
            arrays.matrix("weight_feedback")?,
            INPUT,
            &sums,
        );
        if let Ok(matrix) = arrays.matrix("weight_input") {
            let drivers = format!("({INPUT} + {})", site.input_widths[0]);
            self.add_product(&format!("{name}_driver"), matrix, &drivers, &sums);
        }

        let activated = match esn.activation {
            Activation::Tanh => format!("{}({sums}[i])", self.function("tanh")),
            Activation::Sin => format!("{}({sums}[i])", self.function("sin")),
            Activation::Sigmoid => format!("1 / (1 + {}(-{sums}[i]))", self.function("exp")),
            Activation::Relu => format!("({sums}[i] < 0 ? 0 : {sums}[i])"),
            Activation::Identity => format!("{sums}[i]"),
        };
        let leaky = |rate: String| format!("{output}[i] + {rate} * ({activated} - {output}[i])");
        let next = match esn.leak_rate.rates() {
            [1.0] => activated.clone(),
            &[rate] => leaky(self.number(rate)),
            rates => leaky(self.numbers(&format!("{name}_leak"), rates.to_vec()) + "[i]"),
        };
        self.lines(&site.each(&next));
        Ok(())
    }

    fn ngrc(&mut self, taps: &NgrcSpec, site: &Site) {
        let Site {
            name,
            output,
            width,
            ..
        } = site;
        let inputs = site.input_width();
        let older = taps.warm_up() * inputs;
        // A 1 after the rows stands for the factors that a feature of a lower degree lacks.
        let one = older + inputs;
        let rows = self.field(
            &format!("{name}_rows"),
            one + 1,
            "its last inputs, newest first, and 1",
        );
        if older > 0 {
            self.lines(&format!(
                "for (i = {older}; i > 0; i--) {rows}[i - 1 + {inputs}] = {rows}[i - 1];"
            ));
        }
        self.lines(&format!(
            "for (i = 0; i < {inputs}; i++) {rows}[i] = {INPUT}[i];\n{rows}[{one}] = 1;"
        ));

        let degree = taps.degree;
        let place = |value: usize| value / inputs * taps.stride * inputs + value % inputs;
        let padded = |monomial: Vec<usize>| {
            monomial
                .into_iter()
                .map(place)
                .chain(std::iter::repeat(one))
                .take(degree)
        };
        let factors = Vec::from_iter(taps.monomials(inputs).into_iter().flat_map(padded));
        let factors = self.positions(&format!("{name}_factors"), &factors);
        self.lines(&format!(
            "for (i = 0; i < {width}; i++) {{\n    size_t j;\n    {output}[i] = 1;\n    \
             for (j = 0; j < {degree}; j++) {output}[i] *= {rows}[{factors}[i * {degree} + j]];\n}}"
        ));
    }

    fn combine(&mut self, combine: Combine, site: &Site) {
        let Site {
            name,
            output,
            width,
            ..
        } = site;
        let members = site.input_widths.len();
        let real = self.real();
        let body = match combine {
            Combine::Mean => format!(
                "{real} sum = 0;\n    size_t j;\n    for (j = 0; j < {members}; j++) sum += {INPUT}[j * {width} + i];\n    \
                 {output}[i] = sum / {members};"
            ),
            Combine::Median => {
                let sorted = self.field(
                    &format!("{name}_sorted"),
                    members,
                    "its members' values in order",
                );
                format!(
                    "size_t j, k;\n    for (j = 0; j < {members}; j++) {{\n        \
                     {real} value = {INPUT}[j * {width} + i];\n        \
                     for (k = j; k > 0 && {sorted}[k - 1] > value; k--) {sorted}[k] = {sorted}[k - 1];\n        \
                     {sorted}[k] = value;\n    }}\n    {output}[i] = ({sorted}[{}] + {sorted}[{}]) / 2;",
                    (members - 1) / 2,
                    members / 2
                )
            }
        };
        self.lines(&format!("for (i = 0; i < {width}; i++) {{\n    {body}\n}}"));
    }

    fn transform(
        &mut self,
        transform: Transform,
        parameters: &Parameters,
        site: &Site,
    ) -> Result<()> {
        let output = &site.output;
        let inputs = site.input_width();
        if transform == Transform::Power {
            let exponent = self.number(parameters.get(&EXPONENT)?);
            let [pow, fabs, copysign] = ["pow", "fabs", "copysign"].map(|name| self.function(name));
            self.lines(&site.each(&match parameters.get(&KEEP_SIGN)? > 0.0 {
                true => format!("{copysign}({pow}({fabs}({INPUT}[i]), {exponent}), {INPUT}[i])"),
                false => format!("{pow}({INPUT}[i], {exponent})"),
            }));
            return Ok(());
        }
        self.lines(&format!(
            "for (i = 0; i < {inputs}; i++) {output}[i] = {INPUT}[i];"
        ));
        if transform == Transform::Pad {
            let padding = self.number(parameters.get(&PADDING)?);
            self.lines(&format!("{output}[{inputs}] = {padding};"));
        }
        let Products {
            first,
            count,
            spacing,
            left,
            right,
        } = Products::of(transform, inputs, parameters)?;
        if count > 0 {
            self.lines(&format!(
                "for (i = 0; i < {}; i += {spacing}) {output}[{first} + i] = {INPUT}[{left} + i] * {INPUT}[{right} + i];",
                count * spacing
            ));
        }
        Ok(())
    }
}
