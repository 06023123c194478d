//! A Model Context Protocol client on blocking threads.
