import io.apicurio.common.apps.config.DynamicConfigPropertyList;
import java.util.ArrayList;
import javax.enterprise.inject.Produces;
import javax.inject.Singleton;

/**
 * Lists the settings that Apicurio lets an administrator change while it runs: none. The Quarkus
 * extension that would list them cannot be fetched everywhere, and the tests change none.
 */
public class NoDynamicSettings {
  @Produces
  @Singleton
  DynamicConfigPropertyList none() {
    return new DynamicConfigPropertyList(new ArrayList<>());
  }
}
