//! Tools and checks in a user's own code.

mod example;
mod faults;
mod loading;
mod reads;
mod routes;
mod rules;
mod workers;
mod writes;
