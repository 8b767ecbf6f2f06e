-- The tables that Citus distributes, replicates or otherwise manages.
SELECT logicalrelid::oid FROM pg_catalog.pg_dist_partition
