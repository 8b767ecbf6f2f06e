-- The address and the state of one object. %s stands for the state query of its catalog.
SELECT address.type, address.object_names AS names, address.object_args AS arguments,
    left(encode(sha256(convert_to(live.facts, 'UTF8')), 'hex'), 12) AS digest, coalesce(live.query, '') AS query
FROM (SELECT $1::text::regclass::oid AS classid, $2::oid AS objid, $3::integer AS objsubid) AS object,
    pg_identify_object_as_address(object.classid, object.objid, object.objsubid) AS address,
    LATERAL (%s) AS live (facts, query)
