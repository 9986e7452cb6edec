//! The user's options, and the resolver that turns them into a [`Plan`](crate::plan::Plan).
//!
//! [`Config`] is the outer syntax of TOML, flags, keywords and builders. One table declares its
//! options, and flags, Python's keywords and the manual's reference follow from that table.

mod builders;
mod choices;
mod config;
mod constraints;
mod info;
mod node;
mod parameters;
mod proposal;
mod reading;
mod resolve;
mod space;
mod summary;
mod supplied;
mod table;
mod trial;
mod unread;
mod value;

pub use builders::{Esn, Network, Ngrc};
pub use choices::{BaselineKind, Learning, Pooling, ReadoutInput};
pub(crate) use constraints::{Constraints, Entrant, Request};
pub use info::{OptionGroup, OptionInfo};
pub use node::Node;
pub(crate) use parameters::refuse_other_parameters;
pub(crate) use proposal::{Proposal, ProposedCell, ProposedUnits, rounded};
pub use reading::{DateOrder, Decimal, MissingValues};
pub(crate) use resolve::{Goal, Outline, Resolved};
pub use space::Space;
pub use table::Config;
pub use trial::Trial;
pub use value::ValueKind;
