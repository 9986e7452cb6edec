//! Puts a graph's nodes in running order, settles their widths, and adds the nodes that they imply.

use std::collections::HashMap;

use super::node::joined_width;
use super::{DRIVER, FEEDBACK, Learn, NodeKind, NodePlan, ReadoutPlan};
use crate::base::{Error, Result};
use crate::data::{Column, Columns};

/// Where a node reads part of its input from.
#[derive(Clone)]
struct Supply {
    /// An input of the graph, or a node that is already wired.
    name: String,
    width: usize,
}

struct Wiring<'a> {
    /// The nodes as they were listed, in any order.
    listed: &'a [NodePlan],
    columns: &'a Columns,
    has_named_nodes: bool,
    wired: Vec<NodePlan>,
    /// The supply behind each name that has been read so far.
    supplies: HashMap<String, Supply>,
    /// The nodes whose inputs are being wired, outermost first.
    path: Vec<&'a str>,
    /// The widths of nodes that a delay had to know before they were wired. `None` marks one being
    /// worked out.
    foreseen_widths: HashMap<&'a str, Option<usize>>,
}

/// The nodes in an order in which they can run. The last one's output is the model's, or without a
/// readout, that of all the nodes that nothing reads.
///
/// A listed node may read other nodes, the graph's two inputs, or single columns by name. Errors
/// name the node at fault if the graph `has_named_nodes`.
pub(crate) fn wire(
    listed: &[NodePlan],
    columns: &Columns,
    has_named_nodes: bool,
) -> Result<Vec<NodePlan>> {
    check_names(listed)?;
    let mut wiring = Wiring {
        listed,
        columns,
        has_named_nodes,
        wired: Vec::new(),
        supplies: HashMap::new(),
        path: Vec::new(),
        foreseen_widths: HashMap::new(),
    };
    for supply in wiring.graph_inputs() {
        wiring.supplies.insert(supply.name.clone(), supply);
    }
    // Readouts come as late as they can, so that the state before them is all the state.
    let (readouts, others): (Vec<_>, Vec<_>) =
        listed.iter().partition(|node| node.spec.kind.is_readout());
    for node in others.into_iter().chain(readouts) {
        wiring.supply(&node.spec.name)?;
    }
    wiring.connect_delays()?;
    wiring.add_output()?;
    Ok(wiring.wired)
}

fn check_names(listed: &[NodePlan]) -> Result<()> {
    for (index, node) in listed.iter().enumerate() {
        let name = node.spec.name.as_str();
        let is_reserved = [FEEDBACK, DRIVER, ""].contains(&name) || name.contains('.');
        let is_repeated = listed[..index].iter().any(|other| other.spec.name == name);
        if is_reserved || is_repeated {
            let cure = "use each name once, without a dot, and neither feedback nor driver";
            return Err(Error::invalid(
                "a node's name",
                format_args!("{name:?}"),
                cure,
            ));
        }
    }
    Ok(())
}

impl<'a> Wiring<'a> {
    fn listed_as(&self, name: &str) -> Option<&'a NodePlan> {
        self.listed.iter().find(|node| node.spec.name == name)
    }

    fn graph_inputs(&self) -> Vec<Supply> {
        let widths = self.columns.widths();
        vec![
            Supply {
                name: FEEDBACK.into(),
                width: widths.feedback,
            },
            Supply {
                name: DRIVER.into(),
                width: widths.driver,
            },
        ]
    }

    /// Appends a node that reads `inputs`.
    fn push(&mut self, mut node: NodePlan, inputs: &[Supply]) -> Result<Supply> {
        let widths = Vec::from_iter(inputs.iter().map(|input| input.width));
        let output = Supply {
            name: node.spec.name.clone(),
            width: node.spec.kind.output_width(&widths)?,
        };
        node.spec.inputs = inputs.iter().map(|input| input.name.clone()).collect();
        node.input_width = joined_width(&widths);
        self.wired.push(node);
        Ok(output)
    }

    /// Appends a node that was not listed.
    fn push_implied(&mut self, name: &str, kind: NodeKind, inputs: &[Supply]) -> Result<Supply> {
        self.push(NodePlan::new(name, &[""; 0], kind), inputs)
    }

    /// The supply of a node or a column, which is wired first if it has not been.
    fn supply(&mut self, name: &str) -> Result<Supply> {
        if let Some(supply) = self.supplies.get(name) {
            return Ok(supply.clone());
        }
        let supply = match self.listed_as(name) {
            Some(node) => {
                self.check_no_cycle(name)?;
                self.path.push(&node.spec.name);
                let outcome = self.wire_node(node);
                self.path.pop();
                outcome.map_err(|error| {
                    if self.has_named_nodes {
                        error.in_node(name)
                    } else {
                        error
                    }
                })?
            }
            None => self.wire_column(name)?,
        };
        self.supplies.insert(name.into(), supply.clone());
        Ok(supply)
    }

    fn check_no_cycle(&self, name: &str) -> Result<()> {
        let Some(start) = self.path.iter().position(|&own| own == name) else {
            return Ok(());
        };
        let mut cycle = vec![name];
        cycle.extend(self.path[start..].iter().rev());
        let found = format!("a cycle, {}", cycle.join(" → "));
        Err(Error::invalid("the graph", found, "put a delay node in it").in_node(name))
    }

    fn wire_column(&mut self, name: &str) -> Result<Supply> {
        let Ok(position) = Column::from(name).find(&self.columns.input_names(), "") else {
            let cure = "name a node, a column, feedback or driver";
            return Err(Error::invalid("an input", format_args!("{name:?}"), cure));
        };
        self.push_implied(name, NodeKind::Select(vec![position]), &self.graph_inputs())
    }

    fn wire_node(&mut self, node: &'a NodePlan) -> Result<Supply> {
        if let NodeKind::Delay { of, .. } = &node.spec.kind {
            // The delayed node may come later, so `connect_delays` finds its supply.
            let kind = NodeKind::Delay {
                of: of.clone(),
                width: self.foreseen_width(of)?,
            };
            return self.push_implied(&node.spec.name, kind, &[]);
        }
        let inputs = node.spec.inputs.iter().map(|input| self.supply(input));
        let inputs = inputs.collect::<Result<Vec<_>>>()?;
        let output = self.push(node.clone(), &inputs)?;
        match &node.spec.kind {
            NodeKind::Readout(plan) if plan.learn == Learn::Increment => {
                self.add_last_row(output, plan)
            }
            _ => Ok(output),
        }
    }

    /// Turns a readout's increment into the next row, which is what other nodes get under the
    /// readout's name.
    fn add_last_row(&mut self, increment: Supply, plan: &ReadoutPlan) -> Result<Supply> {
        let name = increment.name.clone();
        let mut last_row = self.supplies[FEEDBACK].clone();
        if !plan.columns.iter().copied().eq(0..last_row.width) {
            let own_columns = NodeKind::Select(plan.columns.clone());
            last_row = self.push_implied(&format!("{name}.last"), own_columns, &[last_row])?;
        }
        let sum = if self.has_named_nodes {
            format!("{name}.next")
        } else {
            "next".into()
        };
        self.push_implied(&sum, NodeKind::Add, &[increment, last_row])
    }

    /// The width of a node or a column that may not be wired yet.
    fn foreseen_width(&mut self, name: &str) -> Result<usize> {
        let Some(node) = self.listed_as(name) else {
            return Ok(self.supplies.get(name).map_or(1, |supply| supply.width));
        };
        match self.foreseen_widths.get(name) {
            Some(&Some(width)) => return Ok(width),
            Some(None) => {
                let found = format!("unsettled, as that of {name:?} depends on itself");
                return Err(Error::invalid(
                    "the width",
                    found,
                    "put a reservoir or a readout in the loop",
                ));
            }
            None => self.foreseen_widths.insert(&node.spec.name, None),
        };
        let kind = &node.spec.kind;
        let width = if let Some(width) = kind.fixed_width() {
            width
        } else if let Some(delayed) = kind.delayed() {
            self.foreseen_width(delayed)?
        } else {
            let widths = node
                .spec
                .inputs
                .iter()
                .map(|input| self.foreseen_width(input));
            kind.output_width(&widths.collect::<Result<Vec<_>>>()?)?
        };
        self.foreseen_widths.insert(&node.spec.name, Some(width));
        Ok(width)
    }

    /// Points each delay at the wired node that supplies what it names.
    fn connect_delays(&mut self) -> Result<()> {
        for index in 0..self.wired.len() {
            let NodeKind::Delay { of, width } = self.wired[index].spec.kind.clone() else {
                continue;
            };
            let name = self.wired[index].spec.name.clone();
            let mut delayed = self.supply(&of).map_err(|error| error.in_node(&name))?;
            // The executor delays only the outputs of nodes.
            if of == FEEDBACK || of == DRIVER {
                let copy = NodeKind::Select((0..width).collect());
                delayed = self.push_implied(&format!("{name}.now"), copy, &[delayed])?;
            }
            self.wired[index].spec.kind = NodeKind::Delay {
                of: delayed.name,
                width,
            };
        }
        Ok(())
    }

    /// Whether another node reads this one within a step.
    fn is_read(&self, name: &String) -> bool {
        self.listed
            .iter()
            .any(|node| node.spec.inputs.contains(name))
    }

    fn is_delayed(&self, name: &String) -> bool {
        self.listed
            .iter()
            .any(|node| node.spec.kind.delayed() == Some(name))
    }

    /// Appends the node that gives the model's output, unless the last node already does.
    fn add_output(&mut self) -> Result<()> {
        let unread = self
            .listed
            .iter()
            .map(|node| &node.spec)
            .filter(|spec| !self.is_read(&spec.name));
        let (unread_readouts, unread_others): (Vec<_>, Vec<_>) =
            unread.partition(|spec| spec.kind.is_readout());
        let ends = Vec::from_iter(
            unread_others
                .iter()
                .map(|spec| &spec.name)
                .filter(|name| !self.is_delayed(name)),
        );
        let has_readout = self.listed.iter().any(|node| node.spec.kind.is_readout());

        let output = match ends.last() {
            _ if !has_readout => self.all_entries_of(&ends),
            None => self.last_readout_of_each_column()?,
            Some(end) if ends.len() + unread_readouts.len() > 1 => {
                let cure = "make it another node's input, or remove it";
                return Err(Error::invalid("its output", "unused", cure).in_node(end));
            }
            Some(end) => {
                let output = self.all_entries_of(&ends);
                let outputs = self.columns.output_slots().len();
                resdag_core::Error::check_size(
                    "its width, as the model's output",
                    outputs,
                    output.entries.len(),
                )
                .map_err(|error| Error::from(error).in_node(end))?;
                output
            }
        };
        let is_last_node = match (&output.supplies[..], self.wired.last()) {
            ([only], Some(last)) => {
                only.name == last.spec.name && output.entries.iter().copied().eq(0..only.width)
            }
            _ => false,
        };
        if !is_last_node {
            self.push_implied(
                "model.output",
                NodeKind::Select(output.entries),
                &output.supplies,
            )?;
        }
        Ok(())
    }

    fn all_entries_of(&self, names: &[&String]) -> Output {
        let supplies = Vec::from_iter(names.iter().map(|&name| self.supplies[name].clone()));
        let width = supplies.iter().map(|supply| supply.width).sum();
        Output {
            supplies,
            entries: (0..width).collect(),
        }
    }

    /// Where each column of the output comes from. Of two readouts for one column, the later
    /// refines the earlier.
    fn last_readout_of_each_column(&self) -> Result<Output> {
        let mut readouts = Vec::new();
        // The column and the readout of each entry, when the readouts' outputs are joined.
        let mut entry_columns = Vec::<usize>::new();
        let mut entry_readouts = Vec::new();
        for node in &self.wired {
            if let NodeKind::Readout(plan) = &node.spec.kind {
                readouts.push(&node.spec.name);
                entry_columns.extend(&plan.columns);
                entry_readouts.resize(entry_columns.len(), &node.spec.name);
            }
        }
        let last_entries = HashMap::<usize, usize>::from_iter(entry_columns.into_iter().zip(0..));
        let mut entries = Vec::new();
        for (column, slot) in self.columns.output_slots().iter().enumerate() {
            let missing = || {
                Error::invalid(
                    "a readout",
                    format_args!("missing for column {}", slot.name),
                    "add one",
                )
            };
            entries.push(*last_entries.get(&column).ok_or_else(missing)?);
        }
        for &name in &readouts {
            let is_in_output = entries.iter().any(|&entry| entry_readouts[entry] == name);
            if !is_in_output && !self.is_read(name) && !self.is_delayed(name) {
                let found = "unused, since a later readout gives the same columns";
                return Err(
                    Error::invalid("its output", found, "join them in a mean node").in_node(name),
                );
            }
        }
        Ok(Output {
            entries,
            ..self.all_entries_of(&readouts)
        })
    }
}

/// A model's output, as some entries of some nodes' joined outputs.
struct Output {
    supplies: Vec<Supply>,
    entries: Vec<usize>,
}
