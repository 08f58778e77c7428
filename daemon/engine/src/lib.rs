//! The pure core of the readledger daemon.
