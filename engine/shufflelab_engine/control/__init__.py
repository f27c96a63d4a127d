"""The Cluster's methods for breaking it, healing it and watching it do so."""
