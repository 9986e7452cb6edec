//! A model as one C99 file, for devices that cannot run the library.

mod nodes;
mod writer;

use std::collections::HashMap;

use nodes::{INPUT, Site, unsupported};
use writer::{Writer, commented};

use crate::base::{Error, Result};
use crate::data::Scaling;
use crate::graph::{Graph, readout_of};
use crate::model::Model;
use crate::plan::{DRIVER, FEEDBACK, Precision};

/// The most that rounding to `f32` may move an output, in its deviations.
const MOST_ROUNDING: f64 = 0.01;

/// The rounding of a readout's features, as its weights pass it on to a scaled output.
fn single_precision_error(graph: &Graph) -> Result<f64> {
    let mut largest = 0.0;
    for readout in graph.readouts() {
        let weights = readout_of(&readout.node.arrays)?.coefficients;
        largest = weights
            .column_iter()
            .map(|own| own.norm())
            .fold(largest, f64::max);
    }
    Ok(f64::from(f32::EPSILON) * largest)
}

impl Writer {
    /// Adds the tables of a scaler, and returns the names of its offsets and its scales.
    fn scaler(&mut self, side: &str, scaler: &[Scaling]) -> [String; 2] {
        [
            self.doubles(
                &format!("{side}_offset"),
                scaler.iter().map(|own| own.offset),
            ),
            self.doubles(&format!("{side}_scale"), scaler.iter().map(|own| own.scale)),
        ]
    }

    /// Adds the statements of all the nodes, and returns the array of the last one's output.
    fn graph(&mut self, graph: &Graph, scaled_row: &str, feedback_width: usize) -> Result<String> {
        let mut arrays = HashMap::from([
            (FEEDBACK, scaled_row.to_owned()),
            (DRIVER, format!("({scaled_row} + {feedback_width})")),
        ]);
        let mut last_output = String::new();
        let mut widest_input = 1;
        for (node, number) in graph.nodes().iter().zip(1..) {
            let spec = &node.spec;
            let name = format!("node{number}");
            let width = graph.widths(std::slice::from_ref(&spec.name))?[0];
            let site = Site {
                output: self.field(&name, width, &spec.name),
                input_widths: graph.widths(&spec.inputs)?,
                name,
                width,
            };
            self.step += "\n";
            self.lines(&format!("/* {} */", commented(&spec.name)));
            let mut joined = 0;
            for (input, &width) in spec
                .inputs
                .iter()
                .zip(&site.input_widths)
                .filter(|own| *own.1 > 0)
            {
                let array = &arrays[input.as_str()];
                self.lines(&format!(
                    "for (i = 0; i < {width}; i++) {INPUT}[{joined} + i] = {array}[i];"
                ));
                joined += width;
            }
            widest_input = widest_input.max(joined);
            self.node(node, &site)?;
            last_output.clone_from(&site.output);
            arrays.insert(&spec.name, site.output);
        }
        self.field("joined", widest_input, "the inputs of the node at hand");
        Ok(last_output)
    }
}

impl Model {
    /// The model as one C99 file that allocates nothing and needs only libm. It defines
    /// `NAME_state`, `NAME_reset` and `NAME_step`, which works as a [`Stepper`](crate::Stepper) does.
    ///
    /// # Errors
    /// If `name` is no name in C; if the model is not made of ESNs, NG-RCs, transforms and readouts;
    /// or if its readout would make too much of the rounding of `f32`.
    pub fn to_c(&self, name: &str, precision: Precision) -> Result<String> {
        self.check_can_be_c(name, precision)?;
        let encoding = self.encoding();
        let inputs = encoding.input_width();
        let outputs = encoding.output_scaler().len();
        let mut writer = Writer {
            prefix: name.into(),
            is_single: precision == Precision::F32,
            tables: String::new(),
            fields: String::new(),
            step: String::new(),
        };
        let real = writer.real();

        let row = writer.field("row", inputs, "the scaled row");
        let [offset, scale] = writer.scaler("input", encoding.input_scaler());
        writer.lines(&format!(
            "size_t i;\nfor (i = 0; i < {inputs}; i++) {{\n    if (!isfinite(row[i])) {{\n        \
             for (i = 0; i < {outputs}; i++) out[i] = NAN;\n        return;\n    }}\n    \
             {row}[i] = ({real})((row[i] - {offset}[i]) / {scale}[i]);\n}}"
        ));
        let output = writer.graph(self.graph(), &row, encoding.widths().feedback)?;
        let [offset, scale] = writer.scaler("output", encoding.output_scaler());
        writer.step += "\n";
        writer.lines(&format!(
            "for (i = 0; i < {outputs}; i++) out[i] = (double){output}[i] * {scale}[i] + {offset}[i];"
        ));

        let Writer {
            tables,
            fields,
            step,
            ..
        } = writer;
        let comment = self.c_comment(name);
        Ok(format!(
            "{comment}
#ifndef {name}_DECLARED
#define {name}_DECLARED

#define {name}_INPUTS {inputs}
#define {name}_OUTPUTS {outputs}

typedef struct {{
{fields}}} {name}_state;

void {name}_reset({name}_state *s);
void {name}_step({name}_state *s, const double *row, double *out);

#endif
#ifndef {name}_DECLARATIONS_ONLY

#include <math.h>
#include <stddef.h>
#include <stdint.h>

{tables}
void {name}_reset({name}_state *s) {{
    unsigned char *bytes = (unsigned char *)s;
    size_t i;
    for (i = 0; i < sizeof *s; i++) bytes[i] = 0;
}}

void {name}_step({name}_state *s, const double *row, double *out) {{
{step}}}

#endif
"
        ))
    }

    fn check_can_be_c(&self, name: &str, precision: Precision) -> Result<()> {
        let is_in_names = |letter: char| letter.is_ascii_alphanumeric() || letter == '_';
        if !(name.starts_with(|first: char| first.is_ascii_alphabetic())
            && name.chars().all(is_in_names))
        {
            let cure = "start it with a letter, and use only letters, digits and underscores";
            return Err(Error::invalid(
                "the name in C",
                format_args!("{name:?}"),
                cure,
            ));
        }
        if self.mixture().is_some() {
            return Err(unsupported(
                "a direct model, which a fit with `direct` set to false avoids",
            ));
        }
        if self.noise().is_some() {
            return Err(unsupported(
                "a model that was fitted by smoothing, which a fit with `learning` set to ridge avoids",
            ));
        }
        if self.is_for_sequences() {
            return Err(unsupported("a model of whole sequences"));
        }
        let error = single_precision_error(self.graph())?;
        if precision == Precision::F32 && error > MOST_ROUNDING {
            let reason = format!(
                "as f32 to this model, whose readout would turn the rounding into errors of about {error:.1e} \
                 deviations; fit it with precision f32, or with a larger ridge"
            );
            return Err(Error::inapplicable("precision", reason));
        }
        Ok(())
    }

    /// The comment at the top of the file.
    fn c_comment(&self, name: &str) -> String {
        let listed = |names: Vec<String>| commented(&names.join(", "));
        let columns = self.columns();
        let of_which_row = match (columns.is_open_loop(), self.encoding().driver_lead) {
            (true, _) => "of this row",
            (_, 0) => "of the next row",
            _ => "of the next row, whose drivers `row` must already hold",
        };
        format!(
            "/* {name}: {}, exported by resdag {}.
 *
 * Call {name}_reset once, and then {name}_step for each row, in the data's units:
 *   row: {}
 *   out: {}, {of_which_row}
 * The first {} outputs are a warm-up. A row that is not finite gives NaN, and is passed over.
 *
 * Compile this file on its own. Where it is used, define {name}_DECLARATIONS_ONLY and include it.
 */",
            commented(&self.config().summary()),
            env!("CARGO_PKG_VERSION"),
            listed(columns.input_names()),
            listed(columns.outputs()),
            self.warm_up_rows(),
        )
    }
}
