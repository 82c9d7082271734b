//! Native methods of the class library.
