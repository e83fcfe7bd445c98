import org.neo4j.procedure.UserFunction;

/** Functions that a query must not reach: one in a namespace of its own, and one in a namespace of Cypher's. */
public class Plugin {
    @UserFunction("extra.coll.sort")
    public String own() {
        return "reached";
    }

    @UserFunction("point.secret")
    public String borrowed() {
        return "reached";
    }
}
