//! Tools and checks in a user's own code.

mod faults;
mod loading;
mod reads;
mod writes;
