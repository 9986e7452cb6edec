//! Puts a model's nodes in running order, and settles their columns and widths against the data.

use std::collections::HashMap;

use super::Config;
use super::draft::{Draft, Role};
use crate::encoding::Encoding;
use crate::graph::{DRIVER, EQUATION_STEP, FEEDBACK, NodeKind, NodeSpec, Physics};
use crate::{Column, Error, Learn, Result};

/// A node that lacks only its weights.
pub(crate) struct Wired {
    pub spec: NodeSpec,
    pub options: Config,
    /// Of its inputs together, and of its output.
    pub widths: [usize; 2],
}

struct Wiring<'a> {
    drafts: &'a [Draft],
    model: &'a Config,
    encoding: &'a Encoding,
    wired: Vec<Wired>,
    /// For each name that may be read, the node that gives it, and its width.
    known: HashMap<String, (String, usize)>,
    /// The nodes whose inputs are being wired.
    path: Vec<&'a str>,
}

/// The nodes in an order in which they can run. The last one's output is the model's, or without a readout, that of
/// all the nodes that nothing reads.
pub(super) fn wire(drafts: &[Draft], model: &Config, encoding: &Encoding) -> Result<Vec<Wired>> {
    let known = [FEEDBACK, DRIVER]
        .into_iter()
        .zip(encoding.widths())
        .map(|(name, width)| (name.into(), (name.into(), width)));
    let mut wiring = Wiring {
        drafts,
        model,
        encoding,
        wired: Vec::new(),
        known: known.collect(),
        path: Vec::new(),
    };
    for (index, Draft { name, .. }) in drafts.iter().enumerate() {
        if [FEEDBACK, DRIVER, ""].contains(&&**name)
            || name.contains('.')
            || drafts[..index].iter().any(|other| other.name == *name)
        {
            let cure = "use each name once, without a dot, and neither feedback nor driver";
            return Err(Error::invalid(
                "a node's name",
                format_args!("{name:?}"),
                cure,
            ));
        }
    }
    // Readouts come as late as they can, so that the state before them is all the state.
    for is_readout in [false, true] {
        for draft in drafts
            .iter()
            .filter(|draft| matches!(draft.role, Role::Readout) == is_readout)
        {
            wiring.source(&draft.name)?;
        }
    }
    wiring.finish()
}

fn positions(columns: &[Column], names: &[String], owner: &str) -> Result<Vec<usize>> {
    resdag_core::Error::check_positive("the number of columns", columns.len())?;
    columns
        .iter()
        .map(|column| column.find(names, owner))
        .collect()
}

impl<'a> Wiring<'a> {
    fn draft(&self, name: &str) -> Option<&'a Draft> {
        self.drafts.iter().find(|draft| draft.name == name)
    }

    fn input_names(&self) -> Vec<String> {
        [
            self.encoding.columns.feedback(),
            self.encoding.columns.drivers(),
        ]
        .concat()
    }

    fn push(
        &mut self,
        name: &str,
        inputs: &[(String, usize)],
        kind: NodeKind,
        options: &Config,
    ) -> Result<(String, usize)> {
        let widths = Vec::from_iter(inputs.iter().map(|input| input.1));
        let (width, input_width) = (
            kind.output_width(&widths)?,
            widths
                .iter()
                .fold(0, |sum, width| width.saturating_add(sum)),
        );
        let spec = NodeSpec {
            name: name.into(),
            inputs: inputs.iter().map(|input| input.0.clone()).collect(),
            kind,
            columns: Vec::new(),
        };
        self.wired.push(Wired {
            spec,
            options: options.clone(),
            widths: [input_width, width],
        });
        Ok((name.into(), width))
    }

    fn data(&self) -> [(String, usize); 2] {
        [FEEDBACK, DRIVER].map(|name| self.known[name].clone())
    }

    /// The node that gives `name`, wired after all that it needs.
    fn source(&mut self, name: &str) -> Result<(String, usize)> {
        if let Some(known) = self.known.get(name) {
            return Ok(known.clone());
        }
        let source = match self.draft(name) {
            Some(draft) if self.path.contains(&name) => {
                let cycle = Vec::from_iter(
                    self.path
                        .iter()
                        .rev()
                        .take_while(|&&own| own != name)
                        .copied(),
                );
                let cycle = [&[name], &cycle[..], &[name]].concat().join(" → ");
                return Err(Error::invalid(
                    "the graph",
                    format_args!("a cycle, {cycle}"),
                    "put a delay node in it",
                )
                .in_node(&draft.name));
            }
            Some(draft) => {
                self.path.push(&draft.name);
                let source = self.node(draft).map_err(|error| {
                    if self.model.nodes.is_some() {
                        error.in_node(name)
                    } else {
                        error
                    }
                })?;
                self.path.pop();
                source
            }
            None => {
                let unknown = |_| {
                    Error::invalid(
                        "an input",
                        format_args!("{name:?}"),
                        "name a node, a column, feedback or driver",
                    )
                };
                let position = Column::from(name)
                    .find(&self.input_names(), "")
                    .map_err(unknown)?;
                self.push(
                    name,
                    &self.data(),
                    NodeKind::Select(vec![position]),
                    &Config::default(),
                )?
            }
        };
        self.known.insert(name.into(), source.clone());
        Ok(source)
    }

    fn node(
        &mut self,
        Draft {
            name,
            inputs,
            role,
            options,
        }: &'a Draft,
    ) -> Result<(String, usize)> {
        if let Role::Delay = role {
            // The node that it names may not be wired yet; `finish` puts in the one that gives that name.
            let kind = NodeKind::Delay {
                of: inputs[0].clone(),
                width: self.width_ahead(&inputs[0], 0)?,
            };
            return self.push(name, &[], kind, options);
        }
        let sources = inputs
            .iter()
            .map(|input| self.source(input))
            .collect::<Result<Vec<_>>>()?;
        let columns = options.columns.as_deref().unwrap_or_default();
        match role {
            Role::Ready(kind) => self.push(name, &sources, kind.clone(), options),
            Role::Select if sources.is_empty() => self.push(
                name,
                &self.data(),
                NodeKind::Select(positions(
                    columns,
                    &self.input_names(),
                    "the model's input",
                )?),
                options,
            ),
            Role::Select => {
                let entry = |column: &Column| match column {
                    Column::Number(number @ 1..) => Ok(number - 1),
                    _ => Err(Error::invalid(
                        "columns",
                        column,
                        "give the numbers of entries, from 1",
                    )),
                };
                self.push(
                    name,
                    &sources,
                    NodeKind::Select(columns.iter().map(entry).collect::<Result<_>>()?),
                    options,
                )
            }
            Role::Physics => {
                super::refuse(
                    options,
                    if options.equations.is_some() {
                        &["physical_model"]
                    } else {
                        &[]
                    },
                    "beside equations",
                )?;
                let physics = Physics {
                    equations: options.equations.clone().unwrap_or_default(),
                    function: options.physical_model.clone(),
                    time_step: options.parameters.get(&EQUATION_STEP)?,
                    columns: self
                        .input_names()
                        .into_iter()
                        .zip(self.encoding.input_scaler().iter().copied())
                        .collect(),
                    outputs: self.encoding.widths()[0],
                };
                self.push(name, &sources, NodeKind::Physics(physics), options)
            }
            Role::Readout | Role::Delay => self.readout(name, &sources, options),
        }
    }

    fn readout(
        &mut self,
        name: &str,
        sources: &[(String, usize)],
        options: &Config,
    ) -> Result<(String, usize)> {
        let outputs = self.encoding.columns.outputs();
        let columns = options
            .columns
            .as_deref()
            .map(|columns| positions(columns, &outputs, "the model's output"))
            .transpose()?;
        let width = columns.as_ref().map_or(outputs.len(), Vec::len);
        let Config {
            ridge,
            learn,
            no_intercept,
            ..
        } = *self.model;
        let options = options.clone().or(Config {
            ridge,
            learn,
            no_intercept,
            ..Config::default()
        });
        self.push(name, sources, NodeKind::Readout, &options)?;
        if let Some(Wired { spec, widths, .. }) = self.wired.last_mut() {
            (spec.columns, widths[1]) = (columns.clone().unwrap_or_default(), width);
        }
        if options.learn != Some(Learn::Increment) {
            return Ok((name.into(), width));
        }
        if self.encoding.is_open_loop() {
            return Err(Error::Inapplicable {
                option: "learn",
                reason: "with targets".into(),
            });
        }
        let (feedback, none) = (self.known[FEEDBACK].clone(), Config::default());
        let base = match columns {
            Some(columns) => self.push(
                &format!("{name}.last"),
                &[feedback],
                NodeKind::Select(columns),
                &none,
            )?,
            None => feedback,
        };
        let sum = if self.model.nodes.is_some() {
            format!("{name}.next")
        } else {
            "next".into()
        };
        self.push(&sum, &[(name.into(), width), base], NodeKind::Add, &none)
    }

    /// The width of a node that may not be wired yet.
    fn width_ahead(&self, name: &str, depth: usize) -> Result<usize> {
        let Some(Draft {
            inputs,
            role,
            options,
            ..
        }) = self.draft(name)
        else {
            return Ok(self.known.get(name).map_or(1, |known| known.1));
        };
        if depth > self.drafts.len() {
            return Err(Error::invalid(
                "the width",
                format_args!("unsettled, as that of {name:?} depends on itself"),
                "put a reservoir or a readout in the loop",
            ));
        }
        let widths = || {
            inputs
                .iter()
                .map(|input| self.width_ahead(input, depth + 1))
                .collect::<Result<Vec<_>>>()
        };
        match role {
            Role::Ready(kind) => kind
                .fixed_width()
                .map_or_else(|| kind.output_width(&widths()?), Ok),
            Role::Delay => Ok(widths()?[0]),
            Role::Physics => Ok(self.encoding.widths()[0]),
            Role::Select | Role::Readout => Ok(options
                .columns
                .as_ref()
                .map_or(self.encoding.output_scaler().len(), Vec::len)),
        }
    }

    /// Resolves the delays, and adds the node that gives the model's output if none does yet.
    fn finish(mut self) -> Result<Vec<Wired>> {
        for index in 0..self.wired.len() {
            if let NodeSpec {
                name,
                kind: NodeKind::Delay { of, width },
                ..
            } = self.wired[index].spec.clone()
            {
                let (mut source, none) = (
                    self.source(&of).map_err(|error| error.in_node(&name))?,
                    Config::default(),
                );
                if [FEEDBACK, DRIVER].contains(&&*of) {
                    source = self.push(
                        &format!("{name}.now"),
                        &[source],
                        NodeKind::Select((0..width).collect()),
                        &none,
                    )?;
                }
                self.wired[index].spec.kind = NodeKind::Delay {
                    of: source.0,
                    width,
                };
            }
        }
        let is_read = |name: &String| {
            self.drafts
                .iter()
                .any(|draft| !matches!(draft.role, Role::Delay) && draft.inputs.contains(name))
        };
        let is_delayed =
            |name: &String| self.drafts.iter().any(|draft| draft.inputs.contains(name));
        let is_readout = |draft: &&Draft| matches!(draft.role, Role::Readout);
        let ends = self.drafts.iter().filter(|draft| {
            !is_read(&draft.name) && (is_readout(draft) || !is_delayed(&draft.name))
        });
        let (ending_readouts, other_ends): (Vec<&Draft>, Vec<&Draft>) = ends.partition(is_readout);
        let mut sources =
            Vec::from_iter(other_ends.iter().map(|end| self.known[&end.name].clone()));
        let readouts = Vec::from_iter(
            self.wired
                .iter()
                .filter(|wired| wired.spec.kind == NodeKind::Readout),
        );
        let outputs = self.encoding.columns.outputs();

        let entries = if readouts.is_empty() {
            (0..sources.iter().map(|source| source.1).sum()).collect()
        } else if let Some(end) = other_ends.last() {
            if other_ends.len() + ending_readouts.len() > 1 {
                return Err(Error::invalid(
                    "its output",
                    "unused",
                    "make it another node's input, or remove it",
                )
                .in_node(&end.name));
            }
            let check = resdag_core::Error::check_size(
                "its width, as the model's output",
                outputs.len(),
                sources[0].1,
            );
            check.map_err(|error| Error::from(error).in_node(&end.name))?;
            (0..outputs.len()).collect()
        } else {
            sources = readouts
                .iter()
                .map(|readout| self.known[&readout.spec.name].clone())
                .collect();
            let of_readout = |readout: &&Wired| readout.spec.columns_among(outputs.len());
            let given = Vec::from_iter(readouts.iter().flat_map(of_readout));
            // Of two readouts for one column, the later refines the earlier.
            let entry = |(column, name)| {
                given.iter().rposition(|&own| own == column).ok_or_else(|| {
                    Error::invalid(
                        "a readout",
                        format_args!("missing for column {name}"),
                        "add one",
                    )
                })
            };
            let entries = outputs
                .iter()
                .enumerate()
                .map(entry)
                .collect::<Result<Vec<usize>>>()?;
            let mut first = 0;
            for (readout, source) in readouts.iter().zip(&sources) {
                let is_given = entries
                    .iter()
                    .any(|entry| (first..first + source.1).contains(entry));
                if !is_given && !is_delayed(&readout.spec.name) {
                    return Err(Error::invalid(
                        "its output",
                        "unused, since a later readout gives the same columns",
                        "join them in a mean node",
                    )
                    .in_node(&readout.spec.name));
                }
                first += source.1;
            }
            entries
        };
        let is_last = sources.len() == 1
            && self
                .wired
                .last()
                .is_some_and(|last| last.spec.name == sources[0].0);
        if !is_last || !entries.iter().copied().eq(0..sources[0].1) {
            self.push(
                "model.output",
                &sources,
                NodeKind::Select(entries),
                &Config::default(),
            )?;
        }
        Ok(self.wired)
    }
}
