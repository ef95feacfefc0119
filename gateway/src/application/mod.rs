//! An application: an agent with a model, tools and databases of its own. What it does there is judged
//! and traced like its calls, but asof does not serve it.

pub(crate) mod attempts;
pub(crate) mod databases;
